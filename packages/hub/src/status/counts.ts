import { groupKindOf, isBuiltInGroup, numberAt, type Resource } from '@flotilla/core';
import type { Observation } from '@flotilla/store';

const common = ['replicas', 'readyReplicas', 'availableReplicas'];

/** A member leaves out a count of zero, so the counts that a kind has cannot be told from its status. */
const countsByKind = new Map([
  ['Deployment', [...common, 'updatedReplicas']],
  ['StatefulSet', [...common, 'updatedReplicas', 'currentReplicas']],
  ['ReplicaSet', [...common, 'fullyLabeledReplicas']],
  ['ReplicationController', [...common, 'fullyLabeledReplicas']],
]);

/** How many more pods the cluster needs to be ready. */
export function shortfall(observed: Observation | undefined): number {
  const { status, replicas } = observed ?? {};
  const wanted = replicas ?? numberAt(status, 'desiredNumberScheduled') ?? 0;
  return wanted - (numberAt(status, 'readyReplicas') ?? numberAt(status, 'numberReady') ?? 0);
}

/** A cluster's counts against the template's replicas, from which an autoscaler may have moved. What it lacks stays the same. */
export function restatedCounts(template: Resource, { status, replicas }: Observation): Record<string, number> {
  const known = isBuiltInGroup(groupKindOf(template).group) ? countsByKind.get(template.kind) : undefined;
  const wanted = numberAt(template, 'spec', 'replicas') ?? (known && 1);
  if (replicas === undefined || wanted === undefined || replicas === wanted) return {};
  const fields = known ?? [...common, 'updatedReplicas'].filter((field) => numberAt(status, field) !== undefined);
  return Object.fromEntries(
    fields.map((field) => [field, Math.max((numberAt(status, field) ?? 0) + wanted - replicas, 0)]),
  );
}
