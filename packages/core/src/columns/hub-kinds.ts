import type { SuspensionStatus } from '../api/suspensions.ts';
import { readAmounts } from '../capacity/amounts.ts';
import { listAt, mapAt, stringAt, valueAt, type Json } from '../json/value.ts';
import { numberAt } from '../health/health.ts';
import { describeRef } from '../objects/identity.ts';
import { permanentIdLabel, workNamespace } from '../objects/marks.ts';
import type { Resource } from '../objects/resource.ts';
import { taintKeys } from '../policies/cluster.ts';
import { formatTaint, taintsOf } from '../policies/taints.ts';
import { someOf } from '../wording.ts';
import { age, condition, created, field, labels, named, type Columns, type Layout } from './cells.ts';

function refText(kind: string | undefined, object: Json): string {
  return describeRef({
    group: '',
    kind: kind ?? '',
    namespace: stringAt(object, 'namespace') ?? '',
    name: stringAt(object, 'name') ?? '',
  });
}

/** A binding's clusters, each with its share if it has less than the whole. */
function clustersOf({ spec }: Resource): string[] {
  const needed = listAt(spec, 'requiredBy').flatMap((needer) => listAt(needer, 'clusters'));
  const texts = [...listAt(spec, 'clusters'), ...needed].map((cluster) => {
    const share = numberAt(cluster, 'replicas');
    return `${stringAt(cluster, 'name')}${share === undefined || share === numberAt(spec, 'replicas') ? '' : `=${share}`}`;
  });
  return [...new Set(texts)];
}

const binding: Columns = {
  ...named,
  SCHEDULED: field('status', 'state'),
  APPLIED: condition('FullyApplied', 'status'),
  HEALTH: field('status', 'health'),
  CLUSTERS: (object) => someOf(clustersOf(object), 5),
  ...created,
};

const rollout: Columns = {
  ...named,
  STAGES: ({ spec }) =>
    listAt(spec, 'stages')
      .map((stage) => stringAt(stage, 'name'))
      .join(','),
  REVISION: field('status', 'revision'),
  PHASE: field('status', 'phase'),
  ...created,
  MESSAGE: field('status', 'message'),
};

/** What is closed of a cluster, and to what. */
function restrictions(cluster: Resource, suspensions: readonly SuspensionStatus[]): string {
  const has = (key: string) => taintsOf(cluster).some((taint) => taint.key === key);
  const isSuspended = suspensions.some(
    ({ scope, name }) => scope === 'all' || (scope === 'cluster' && name === cluster.metadata.name),
  );
  const closed = has(taintKeys.draining) ? 'Draining' : has(taintKeys.cordoned) && 'Cordoned';
  return [closed, isSuspended && 'Suspended'].filter(Boolean).join(',');
}

function nodes(cluster: Resource): string | undefined {
  const [ready, total] = ['readyNum', 'totalNum'].map((part) => numberAt(cluster, 'status', 'nodeSummary', part));
  return total === undefined ? undefined : `${ready}/${total}`;
}

/** What pods leave of a resource, and all that there is, such as `12.5/64`. */
const free = (resource: string, unit: { size: number; name: string }) => (cluster: Resource) => {
  const [all, allocated = 0, allocating = 0] = ['allocatable', 'allocated', 'allocating'].map((part) =>
    readAmounts(mapAt(cluster, 'status', 'resourceSummary', part)).get(resource),
  );
  const show = (amount: number) => `${Number((Math.max(amount, 0) / unit.size).toFixed(1))}${unit.name}`;
  return all === undefined ? undefined : `${show(all - allocated - allocating)}/${show(all)}`;
};

export function clusterLayout(suspensions: readonly SuspensionStatus[]): Layout {
  return {
    usual: {
      ...named,
      READY: condition('Ready', 'status'),
      VERSION: field('status', 'kubernetesVersion'),
      WORKERS: field('status', 'workers'),
      AGENT: field('status', 'agent'),
      STATE: (cluster) => restrictions(cluster, suspensions),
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
}

/** Such as `Deployment/web,Service`. */
function selected({ spec }: Resource): string {
  const selectors = listAt(spec, 'resourceSelectors').map((selector) =>
    [stringAt(selector, 'kind'), stringAt(selector, 'name')].filter(Boolean).join('/'),
  );
  return someOf([...new Set(selectors)]) || 'everything';
}

/** The clusters of a propagation policy, as briefly as its placement can be put. */
function destination({ spec }: Resource): string {
  const groups = listAt(spec, 'placement', 'clusterAffinities').map((group) => stringAt(group, 'affinityName'));
  if (groups.length > 0) return groups.join(' then ');
  const affinity = mapAt(spec, 'placement', 'clusterAffinity');
  const strings = (list: unknown[]) => list.filter((item) => typeof item === 'string');
  const names = (list: string) => someOf(strings(listAt(affinity, list)));
  const labelled = Object.entries(mapAt(affinity, 'labelSelector', 'matchLabels')).map((pair) =>
    strings(pair).join('='),
  );
  const tested = ['labelSelector', 'fieldSelector']
    .flatMap((selector) => listAt(affinity, selector, 'matchExpressions'))
    .map((test) => [stringAt(test, 'key'), stringAt(test, 'operator'), strings(listAt(test, 'values')).join('|')])
    .map((words) => words.join(' ').trim());
  const chosen = [names('clusterNames'), ...labelled, ...tested].filter(Boolean).join(', ') || 'all';
  return names('exclude') ? `${chosen} but ${names('exclude')}` : chosen;
}

const policy = (own: Columns): Columns => ({ ...named, SELECTS: selected, ...own, ...created });

const propagation: Layout = {
  usual: policy({ CLUSTERS: destination }),
  wide: {
    PRIORITY: field('spec', 'priority'),
    REPLICAS: field('spec', 'placement', 'replicaScheduling', 'replicaSchedulingType'),
    CONFLICTS: field('spec', 'conflictResolution'),
  },
};

const override = policy({
  RULES: ({ spec }) => String(listAt(spec, 'overrideRules').length || Number(Boolean(valueAt(spec, 'overriders')))),
});

const apply = policy({
  STRATEGY: ({ spec }) => stringAt(spec, 'strategy') ?? 'ServerSideApply',
  DRIFT: ({ spec }) => stringAt(spec, 'drift') ?? 'Repair',
});

const healthRule: Layout = {
  usual: { ...named, GROUP: field('spec', 'group'), KIND: field('spec', 'kind'), ...created },
  wide: { 'HEALTHY-WHEN': field('spec', 'healthyWhen'), 'FAILED-WHEN': field('spec', 'failedWhen') },
};

const work: Columns = {
  CLUSTER: ({ metadata }) => metadata.namespace?.slice(workNamespace('').length),
  OBJECT: (object) => {
    const [manifest] = listAt(object, 'spec', 'workload', 'manifests');
    return refText(stringAt(manifest, 'kind'), mapAt(manifest, 'metadata'));
  },
  STATE: field('status', 'state'),
  HEALTH: field('status', 'health'),
  ID: ({ metadata }) => metadata.labels?.[permanentIdLabel],
  ...created,
};

const event: Columns = {
  'LAST SEEN': (object) => age(stringAt(object, 'lastTimestamp')),
  TYPE: field('type'),
  REASON: field('reason'),
  OBJECT: (object) => refText(stringAt(object, 'involvedObject', 'kind'), mapAt(object, 'involvedObject')),
  COUNT: field('count'),
  MESSAGE: field('message'),
};

/** By kind. A Cluster's needs more than the object. */
export const hubLayouts: ReadonlyMap<string, Layout> = new Map([
  ['PropagationPolicy', propagation],
  ['ClusterPropagationPolicy', propagation],
  ['OverridePolicy', { usual: override }],
  ['ClusterOverridePolicy', { usual: override }],
  ['ApplyPolicy', { usual: apply }],
  ['ClusterApplyPolicy', { usual: apply }],
  ['RolloutPolicy', { usual: rollout }],
  ['ClusterRolloutPolicy', { usual: rollout }],
  ['HealthRule', healthRule],
  ['ResourceBinding', { usual: binding }],
  ['ClusterResourceBinding', { usual: binding }],
  ['Work', { usual: work }],
  ['Event', { usual: event }],
]);
