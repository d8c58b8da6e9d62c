import { expect, test } from 'vitest';
import { groupRemovals, isDataBearing } from './removals.ts';

const ref = (kind, name) => ({ group: '', kind, namespace: 'shop', name });
const leaving = (object, clusters, dataBearing?) => clusters.map((cluster) => ({ ...object, cluster, dataBearing }));

test('objects are grouped by the clusters that they leave, and data-bearing ones come first', () => {
  const [a, b, c] = ['a', 'b', 'c'].map((name) => ref('ConfigMap', name));
  const claim = ref('PersistentVolumeClaim', 'data');
  const removals = [
    leaving(c, ['eu']),
    leaving(b, ['us', 'eu']),
    leaving(a, ['eu']),
    leaving(claim, ['eu', 'us'], true),
  ];
  expect(groupRemovals(removals.flat())).toEqual([
    { dataBearing: true, clusters: ['eu', 'us'], objects: [claim] },
    { dataBearing: false, clusters: ['eu'], objects: [a, c] },
    { dataBearing: false, clusters: ['eu', 'us'], objects: [b] },
  ]);
});

test('a StatefulSet bears data only if it takes its claims along', () => {
  const bears = (whenDeleted) =>
    isDataBearing(
      { group: 'apps', kind: 'StatefulSet' },
      { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted } } },
    );
  expect(['Delete', 'Retain', undefined].map(bears)).toEqual([true, false, false]);
});
