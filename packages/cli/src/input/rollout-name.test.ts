import { expect, test } from 'vitest';
import { parseRolloutName } from './rollout-name.ts';

test.each([
  ['web', 'shop'],
  ['rolloutpolicy/web', 'shop'],
  ['RolloutPolicies.flotilla.dev web', 'shop'],
  ['clusterrolloutpolicy/web', ''],
])('%s names a policy', (text, namespace) => {
  expect(parseRolloutName(text.split(' '), 'shop')).toEqual({ name: 'web', namespace });
});

test.each(['deployment/web', 'web api', 'rolloutpolicy/', 'rolloutpolicy/shop/web'])('%s does not', (text) => {
  expect(() => parseRolloutName(text.split(' '), 'shop')).toThrow('does not name one rollout policy');
});
