import { groupKindOf, isBuiltInGroup, numberAt, stringAt, type JsonObject, type Resource } from '@flotilla/core';
import type { Observation } from '@flotilla/store';

const common = ['replicas', 'readyReplicas', 'availableReplicas'];

/** The counts of each built-in kind. A member omits a count of zero, so they cannot be inferred from a status. */
const countsByKind = new Map([
  ['Deployment', [...common, 'updatedReplicas']],
  ['StatefulSet', [...common, 'updatedReplicas', 'currentReplicas']],
  ['ReplicaSet', [...common, 'fullyLabeledReplicas']],
  ['ReplicationController', [...common, 'fullyLabeledReplicas']],
]);

/** The part of a divided workload that is on each of some clusters. */
export interface ClusterShare {
  clusters: number;
  share: number;
  observed?: Observation;
}

function knownCounts(template: Resource): string[] | undefined {
  return isBuiltInGroup(groupKindOf(template).group) ? countsByKind.get(template.kind) : undefined;
}

const podCountsOfJob = ['active', 'ready', 'terminating', 'succeeded', 'failed'];
const fieldsOfJob = [...podCountsOfJob, 'startTime', 'completionTime'];
const isReplicaCount = (field: string) => /replicas$/i.test(field);

/** The fields of a status that `summedCounts` may read, with their values. */
export function countedFields(status: JsonObject = {}): string[] {
  return Object.keys(status)
    .filter((field) => isReplicaCount(field) || fieldsOfJob.includes(field))
    .map((field) => `${field}=${numberAt(status, field) ?? stringAt(status, field)}`);
}

function sum(parts: readonly ClusterShare[], valueOf: (part: ClusterShare) => number): number {
  return parts.reduce((total, part) => total + part.clusters * valueOf(part), 0);
}

/** How many more of the cluster's pods must become ready. */
export function shortfall(observed: Observation | undefined): number {
  const { status, replicas } = observed ?? {};
  const wanted = replicas ?? numberAt(status, 'desiredNumberScheduled') ?? 0;
  return wanted - (numberAt(status, 'readyReplicas') ?? numberAt(status, 'numberReady') ?? 0);
}

/** Shifts a cluster's counts to the template's replicas, which an autoscaler may have changed there. The shortfall is kept. */
export function restatedCounts(template: Resource, { status, replicas }: Observation): Record<string, number> {
  const known = knownCounts(template);
  const wanted = numberAt(template, 'spec', 'replicas') ?? (known && 1);
  if (replicas === undefined || wanted === undefined || replicas === wanted) return {};
  const fields = known ?? [...common, 'updatedReplicas'].filter((field) => numberAt(status, field) !== undefined);
  return Object.fromEntries(
    fields.map((field) => [field, Math.max((numberAt(status, field) ?? 0) + wanted - replicas, 0)]),
  );
}

/** The counts of a divided workload, summed over its clusters. An unreachable cluster adds nothing. */
export function summedCounts(template: Resource, parts: readonly ClusterShare[]): JsonObject {
  if (template.apiVersion === 'batch/v1') return summedJob(parts);
  const known = knownCounts(template) ?? [];
  const reported = parts.flatMap(({ observed }) =>
    Object.keys(observed?.status ?? {}).filter(
      (field) => isReplicaCount(field) && numberAt(observed?.status, field) !== undefined,
    ),
  );
  const total = (field: string) => sum(parts, (part) => countOf(part, field, known.includes(field)));
  const counts = Object.fromEntries([...known, ...reported].map((field) => [field, total(field)]));

  // Each cluster applies the partition to its own share, but kubectl subtracts it from the total only once.
  const partition = numberAt(template, 'spec', 'updateStrategy', 'rollingUpdate', 'partition');
  if (!partition || !known.includes('updatedReplicas')) return counts;
  const lacking = sum(parts, (part) => Math.max(part.share - partition - countOf(part, 'updatedReplicas', true), 0));
  return { ...counts, updatedReplicas: Math.max(sum(parts, ({ share }) => share) - partition - lacking, 0) };
}

/** A count of progress is capped at the share, so that one cluster's surplus cannot hide another's shortfall. */
function countOf({ share, observed }: ClusterShare, field: string, isRestated: boolean): number {
  const autoscaledBy = isRestated ? (observed?.replicas ?? share) - share : 0;
  const count = Math.max((numberAt(observed?.status, field) ?? 0) - autoscaledBy, 0);
  return /^(ready|available|updated)Replicas$/.test(field) ? Math.min(count, share) : count;
}

function summedJob(parts: readonly ClusterShare[]): JsonObject {
  const total = (field: string) => sum(parts, ({ observed }) => numberAt(observed?.status, field) ?? 0) || undefined;
  const times = (field: string) => parts.flatMap(({ observed }) => stringAt(observed?.status, field) ?? []).sort();
  const ends = times('completionTime');
  const podCounts = podCountsOfJob.map((field) => [field, total(field)]);
  return {
    ...Object.fromEntries(podCounts),
    startTime: times('startTime')[0],
    completionTime: ends.length === parts.length ? ends.at(-1) : undefined,
    // These refer to the pods of a single cluster.
    completedIndexes: undefined,
    failedIndexes: undefined,
    uncountedTerminatedPods: undefined,
  };
}
