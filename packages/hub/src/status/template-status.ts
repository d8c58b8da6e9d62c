import {
  groupKindOf,
  isBuiltInGroup,
  isJsonObject,
  listAt,
  numberAt,
  severity,
  stringAt,
  timestamp,
} from '@flotilla/core';
import type { Health, JsonObject, Resource } from '@flotilla/core';
import type { Observation } from '@flotilla/store';

export interface Target {
  cluster: string;
  health: Health;
  /** Absent unless the template as it is now is applied there, and the cluster can be asked. */
  observed?: Observation;
}

const replicaCounts = [
  'replicas',
  'updatedReplicas',
  'readyReplicas',
  'availableReplicas',
  'currentReplicas',
  'fullyLabeledReplicas',
];

/** The conditions by which tools that know no kind tell that an object is not ready. */
const verdicts = ['Reconciling', 'Stalled'];

function readyCount({ observed }: Target): number {
  return numberAt(observed?.status, 'readyReplicas') ?? numberAt(observed?.status, 'numberReady') ?? 0;
}

/** A target with no current status is worse than any that has one: nothing may read as ready on its account. */
function worseFirst(a: Target, b: Target): number {
  const isBlank = ({ observed }: Target) => Number(observed === undefined);
  return isBlank(b) - isBlank(a) || severity(b.health) - severity(a.health) || readyCount(a) - readyCount(b);
}

/**
 * A template's `status`: that of its worst cluster, restated for the template's generation and replicas. So kubectl,
 * Helm and kstatus, by their usual rules, find the template ready when every cluster is, and not before.
 */
export function templateStatus(
  template: Resource,
  generation: number,
  targets: readonly Target[],
  since: number,
): JsonObject | undefined {
  const [worst] = targets.toSorted(worseFirst);
  const { group } = groupKindOf(template);
  const hasStatus =
    !isBuiltInGroup(group) || group === 'apps' || group === 'batch' || targets.some(({ observed }) => observed?.status);
  if (!worst || !hasStatus) return undefined;

  const { status = {}, generation: theirs = 0, replicas } = worst.observed ?? {};
  const restate = (seen: number | undefined) =>
    worst.observed && (seen ?? theirs) >= theirs ? generation : generation - 1;
  // An autoscaler may have given that cluster more replicas than the template asks for. What it lacks stays the same.
  const surplus = replicas === undefined ? 0 : replicas - (numberAt(template, 'spec', 'replicas') ?? 1);
  const counts = replicaCounts.flatMap((field) => {
    const count = numberAt(status, field);
    return count === undefined && surplus >= 0 ? [] : [[field, Math.max((count ?? 0) - surplus, 0)] as const];
  });

  const conditions = listAt(status, 'conditions')
    .filter(isJsonObject)
    .filter((condition) => worst.health.status === 'Healthy' || !verdicts.includes(stringAt(condition, 'type') ?? ''))
    .map((condition) =>
      'observedGeneration' in condition
        ? { ...condition, observedGeneration: restate(numberAt(condition, 'observedGeneration')) }
        : condition,
    );
  const trouble = targets.find(({ health }) => health.final) ?? worst;
  if (trouble.health.status !== 'Healthy') {
    const { status: reason, reason: why, final } = trouble.health;
    conditions.push({
      type: final ? 'Stalled' : 'Reconciling',
      status: 'True',
      reason,
      message: `${trouble.cluster}: ${why}`,
      lastTransitionTime: timestamp(since),
    });
  }

  const isWorkload = group === 'apps';
  return {
    ...status,
    ...Object.fromEntries(counts),
    observedGeneration: restate(numberAt(status, 'observedGeneration') ?? (isWorkload ? 0 : undefined)),
    conditions: conditions.length > 0 ? conditions : undefined,
  };
}
