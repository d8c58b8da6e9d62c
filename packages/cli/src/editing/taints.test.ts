import { formatTaint, taintsOf } from '@flotilla/core';
import { expect, test } from 'vitest';
import { parseTaintChanges, retainted } from './taints.ts';

const taints = [
  { key: 'a', value: '1', effect: 'NoSchedule' },
  { key: 'a', effect: 'NoExecute', timeAdded: '2026-01-01T00:00:00Z' },
];
const cluster = {
  apiVersion: 'cluster.karmada.io/v1alpha1',
  kind: 'Cluster',
  metadata: { name: 'eu' },
  spec: { taints },
};
const after = (words, overwrite = false) => retainted(cluster, parseTaintChanges(words.split(' ')), overwrite);

test.each([
  ['x.io/b=2:NoExecute c=:NoSchedule', 'a=1:NoSchedule a:NoExecute x.io/b=2:NoExecute c:NoSchedule'],
  ['a:NoSchedule-', 'a:NoExecute'],
  ['a=1:NoSchedule-', 'a:NoExecute'],
  ['a-', ''],
])('%s leaves %s', (words, expected) => expect(taintsOf(after(words)).map(formatTaint).join(' ')).toBe(expected));

test('the same taint again changes nothing, and another value needs --overwrite', () => {
  expect(after('a:NoExecute')).toEqual(cluster);
  expect(() => after('a=2:NoExecute')).toThrow('already has the taint a:NoExecute');
  expect(taintsOf(after('a=2:NoExecute', true))).toEqual([taints[0], { key: 'a', value: '2', effect: 'NoExecute' }]);
});

test.each([
  ['b=1', 'needs an effect'],
  ['b:', 'must be NoSchedule or NoExecute'],
  ['b:PreferNoSchedule', 'must be NoSchedule or NoExecute'],
  [':NoSchedule', 'The key in'],
  ['b=!:NoSchedule', 'The value in'],
  ['b=1:NoSchedule b=2:NoSchedule', 'changed twice'],
  ['a=1:NoSchedule a-', 'changed twice'],
  ['b-', 'taint "b" not found'],
])('%s is refused', (words, message) => expect(() => after(words)).toThrow(message));
