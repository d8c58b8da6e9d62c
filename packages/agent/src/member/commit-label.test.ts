import { expect, test } from 'vitest';
import { commitOn, withCommit } from './commit-label.ts';

test.each([
  ['v1', 'c1'],
  ['apps/v1', 'c1'],
  ['kafka.example.com/v1', undefined],
])('an object of %s gets the commit label %s', (apiVersion, label) => {
  expect(commitOn(withCommit({ apiVersion, metadata: { name: 'one' } }, 'c1'))).toBe(label);
});
