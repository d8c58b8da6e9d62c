import {
  condition,
  created,
  field,
  formatTaint,
  labels,
  mapAt,
  named,
  numberAt,
  readAmounts,
  stringAt,
  taintKeys,
  taintsOf,
} from '@flotilla/core';
import type { Layout, Resource } from '@flotilla/core';

/** Such as `Cordoned,Suspended`. */
function restrictions(cluster: Resource): string {
  const has = (key: string) => taintsOf(cluster).some((taint) => taint.key === key);
  const isSuspended = condition('Suspended', 'status')(cluster) === 'True';
  const closed = has(taintKeys.draining) ? 'Draining' : has(taintKeys.cordoned) && 'Cordoned';
  return [closed, isSuspended && 'Suspended'].filter(Boolean).join(',');
}

function nodes(cluster: Resource): string | undefined {
  const [ready, total] = ['readyNum', 'totalNum'].map((part) => numberAt(cluster, 'status', 'nodeSummary', part));
  return total === undefined ? undefined : `${ready}/${total}`;
}

/** The free and the allocatable amount of a resource, such as `12.5/64`. */
const free = (resource: string, unit: { size: number; name: string }) => (cluster: Resource) => {
  const [all, allocated = 0, allocating = 0] = ['allocatable', 'allocated', 'allocating'].map((part) =>
    readAmounts(mapAt(cluster, 'status', 'resourceSummary', part)).get(resource),
  );
  const show = (amount: number) => `${Number((Math.max(amount, 0) / unit.size).toFixed(1))}${unit.name}`;
  return all === undefined ? undefined : `${show(all - allocated - allocating)}/${show(all)}`;
};

export const clusterColumns: Layout = {
  usual: {
    ...named,
    READY: condition('Ready', 'status'),
    VERSION: field('status', 'kubernetesVersion'),
    WORKERS: field('status', 'workers'),
    AGENT: field('status', 'agent'),
    STATE: restrictions,
    NODES: nodes,
    LABELS: labels,
    TAINTS: (cluster) => taintsOf(cluster).map(formatTaint).join(','),
    ...created,
  },
  wide: {
    'FREE-CPU': free('cpu', { size: 1000, name: '' }),
    'FREE-MEMORY': free('memory', { size: 2 ** 30, name: 'Gi' }),
    NOTE: (cluster) =>
      condition('Ready', 'status')(cluster) === 'True'
        ? stringAt(cluster, 'status', 'capacityUnknown')
        : condition('Ready', 'message')(cluster),
  },
};
