import {
  groupKindOf,
  isBuiltInGroup,
  isJsonObject,
  isHelmManaged,
  listAt,
  numberAt,
  readinessConditions,
  severity,
  stringAt,
  timestamp,
} from '@flotilla/core';
import type { Health, JsonObject, Resource } from '@flotilla/core';
import type { Observation } from '@flotilla/store';
import { restatedCounts, shortfall, summedCounts } from './counts.ts';

export interface Target {
  cluster: string;
  health: Health;
  /** Its replicas, where they are divided. */
  share?: number;
  /** Absent unless the template as it is now is applied there, and the cluster can be asked. */
  observed?: Observation;
  /** It is suspended or was changed by hand, so what is observed may be another content's doing. */
  isUnreliable?: boolean;
}

/** The built-in kinds that have a status, outside the groups in which all do. */
const kindsWithStatus = new Set([
  'APIService',
  'CustomResourceDefinition',
  'HorizontalPodAutoscaler',
  'Ingress',
  'Namespace',
  'PersistentVolume',
  'PersistentVolumeClaim',
  'Pod',
  'PodDisruptionBudget',
  'ReplicationController',
  'ResourceQuota',
  'Service',
]);

/** The conditions by which tools that know no kind tell that an object is not ready. */
export const kstatusConditionTypes = ['Reconciling', 'Stalled'];

/** The conditions that people wait for. One of these holds for the template only if it holds on every cluster. */
const awaitedTypes = [...readinessConditions, 'SuccessCriteriaMet', 'Complete', 'Established'];

/** It goes by the kind, so that a status does not vanish, and read as ready, when no cluster can be asked. */
export function hasStatus(template: Resource): boolean {
  const { group, kind } = groupKindOf(template);
  return !isBuiltInGroup(group) || group === 'apps' || group === 'batch' || kindsWithStatus.has(kind);
}

/** Whether the target has no status that is about the template as it is. */
function isBehind({ observed, isUnreliable: isInDoubt }: Target, isWorkload: boolean): boolean {
  const seen = numberAt(observed?.status, 'observedGeneration') ?? (isWorkload ? 0 : Infinity);
  return observed === undefined || isInDoubt === true || seen < (observed.generation ?? 0);
}

/** A target with no current status is worse than any that has one: nothing may read as ready on its account. */
function worstOf(targets: readonly Target[], isWorkload: boolean): Target | undefined {
  const lag = (target: Target) => Number(target.observed === undefined) + Number(isBehind(target, isWorkload));
  return targets.toSorted(
    (a, b) =>
      lag(b) - lag(a) || severity(b.health) - severity(a.health) || shortfall(b.observed) - shortfall(a.observed),
  )[0];
}

/** A target's conditions, in terms of the template's generation. */
function conditionsOf({ observed }: Target, generation: number): JsonObject[] {
  return listAt(observed?.status, 'conditions')
    .filter(isJsonObject)
    .map((condition) => {
      const seen = numberAt(condition, 'observedGeneration');
      if (seen === undefined) return condition;
      return { ...condition, observedGeneration: seen < (observed?.generation ?? 0) ? generation - 1 : generation };
    });
}

/** The worst target's conditions, with each goal as it stands on a target that has not reached it. */
function sharedConditions(worst: Target, targets: readonly Target[], generation: number): JsonObject[] {
  const isReached = (condition: JsonObject | undefined) =>
    condition?.status === 'True' && (condition.observedGeneration ?? generation) === generation;
  const byTarget = targets.map((target) => conditionsOf(target, generation));
  return conditionsOf(worst, generation).flatMap((condition) => {
    const type = stringAt(condition, 'type') ?? '';
    if (kstatusConditionTypes.includes(type) && worst.health.status !== 'Healthy') return [];
    if (!awaitedTypes.includes(type) || !isReached(condition)) return [condition];
    const unreached = byTarget.map((all) => all.find((other) => other.type === type)).filter((one) => !isReached(one));
    return unreached.length === 0 ? [condition] : unreached.filter(isJsonObject).slice(0, 1);
  });
}

function kstatusConditionOf(
  { cluster, health: { status, reason, final } }: Target,
  since: number,
): JsonObject | undefined {
  if (status === 'Healthy') return undefined;
  return {
    type: final ? 'Stalled' : 'Reconciling',
    status: 'True',
    reason: status,
    message: `${cluster}: ${reason}`,
    lastTransitionTime: timestamp(since),
  };
}

function countsOf(template: Resource, worst: Target, targets: readonly Target[]): JsonObject | undefined {
  const parts = targets.flatMap(({ share, observed }) => (share === undefined ? [] : { share, observed }));
  if (parts.length === targets.length) return summedCounts(template, parts);
  return worst.observed && restatedCounts(template, worst.observed);
}

/**
 * A template's `status`: that of its worst cluster, restated for the template's generation and replicas, or with the
 * sum of the counts where replicas are divided. So kubectl, Helm and kstatus, by their usual rules, find the template
 * ready when every cluster is, and not before.
 */
export function aggregatedStatus(
  template: Resource,
  generation: number,
  targets: readonly Target[],
  since: number,
): JsonObject | undefined {
  const isWorkload = groupKindOf(template).group === 'apps';
  const worst = worstOf(targets, isWorkload);
  if (!worst) return undefined;

  const notReady = kstatusConditionOf(targets.find(({ health }) => health.final) ?? worst, since);
  // Only so does `helm --wait` learn that, say, a ConfigMap has yet to arrive.
  if (!hasStatus(template)) return isHelmManaged(template) && notReady ? { conditions: [notReady] } : undefined;

  const conditions = [...sharedConditions(worst, targets, generation), ...(notReady ? [notReady] : [])];
  return {
    ...worst.observed?.status,
    ...countsOf(template, worst, targets),
    observedGeneration: isBehind(worst, isWorkload) ? generation - 1 : generation,
    conditions: conditions.length > 0 ? conditions : undefined,
  };
}
