import { expect, test } from 'vitest';
import { matchesLabels, parseLabelSelector } from './labels.ts';

test.each([
  ['', true],
  ['env=prod', true],
  [' env == prod , tier ', true],
  ['env!=prod', false],
  ['absent!=prod', true],
  ['tier in (silver, gold),env=prod', true],
  ['tier notin (silver,gold)', false],
  ['!tier', false],
  ['constructor', false],
  ['empty=', true],
])('%j gives %s', (selector, matches) => {
  expect(matchesLabels(parseLabelSelector(selector), { env: 'prod', tier: 'gold', empty: '' })).toBe(matches);
});

test.each(['env=prod,', 'env prod', 'env=a=b', 'env in (a', '=prod', 'env:prod'])('%j is refused', (selector) => {
  expect(() => parseLabelSelector(selector)).toThrow(/in a label selector/);
});
