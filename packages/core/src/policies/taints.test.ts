import { expect, test } from 'vitest';
import { cordoned, draining, formatTaint, taintsOf, uncordoned, withTaintTimes } from './taints.ts';

const clusterWith = (...taints) => ({
  apiVersion: 'cluster.karmada.io/v1alpha1',
  kind: 'Cluster',
  metadata: { name: 'eu' },
  spec: { region: 'r', taints },
});

test("a cordon, a drain and their end leave the user's own taints alone", () => {
  const cluster = clusterWith({ key: 'gpu', effect: 'NoSchedule' });
  const drained = draining(cordoned(cluster));
  expect(taintsOf(drained).map(formatTaint)).toEqual([
    'gpu:NoSchedule',
    'cluster.karmada.io/unschedulable:NoSchedule',
    'flotilla.dev/draining:NoSchedule',
  ]);
  expect(cordoned(drained)).toEqual(drained);
  expect(uncordoned(drained)).toEqual(cluster);
});

test('a NoExecute taint keeps its time for as long as it stays the same', () => {
  const [old, given] = ['2020-01-01T00:00:00Z', '2021-01-01T00:00:00Z'];
  const evicting = (key, rest = {}) => ({ key, effect: 'NoExecute', ...rest });
  const before = clusterWith(evicting('same', { timeAdded: old }), evicting('changed', { timeAdded: old }));
  const written = clusterWith(
    evicting('same'),
    evicting('changed', { value: 'x' }),
    evicting('dated', { timeAdded: given }),
    { key: 'same', effect: 'NoSchedule' },
  );
  const times = taintsOf(withTaintTimes(written, before, 0)).map(({ timeAdded }) => timeAdded);
  expect(times).toEqual([old, '1970-01-01T00:00:00Z', given, undefined]);
});
