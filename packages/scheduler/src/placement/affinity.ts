import { matchesLabels, type Cluster, type ClusterAffinity } from '@flotilla/core';

function fieldValues({ spec }: Cluster, field: 'provider' | 'region' | 'zone'): string[] {
  if (field === 'zone') return spec?.zones ?? [];
  const value = spec?.[field];
  return value ? [value] : [];
}

/** Every part that is given must hold. An absent affinity takes every cluster. */
export function hasAffinity(affinity: ClusterAffinity | null | undefined, cluster: Cluster): boolean {
  const { name, labels } = cluster.metadata;
  const { clusterNames, exclude, labelSelector, fieldSelector } = affinity ?? {};
  if (exclude?.includes(name) || (clusterNames?.length && !clusterNames.includes(name))) return false;
  return (
    matchesLabels(labelSelector, labels) &&
    (fieldSelector?.matchExpressions ?? []).every(
      ({ key, operator, values }) =>
        fieldValues(cluster, key).some((value) => values.includes(value)) === (operator === 'In'),
    )
  );
}
