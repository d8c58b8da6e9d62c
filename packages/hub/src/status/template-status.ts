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
  /** How many clusters this one stands for, if not only for itself. */
  clusters?: number;
  health: Health;
  /** The cluster's share, if replicas are divided. */
  share?: number;
  /** Absent unless the current template is applied there, and the cluster is ready. */
  observed?: Observation;
  /** The copy is suspended or was edited by hand, so what is observed may result from other content. */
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

/** The conditions by which kstatus and similar tools tell that an object of any kind is not ready. */
export const kstatusConditionTypes = ['Reconciling', 'Stalled'];

/** The conditions that people wait for. Each is True for the template only if it is True on every cluster. */
export const awaitedTypes = [...readinessConditions, 'SuccessCriteriaMet', 'Complete', 'Established'];

/** Decided by kind, so that the status does not vanish, and so read as ready, when no cluster is reachable. */
export function hasStatus(template: Resource): boolean {
  const { group, kind } = groupKindOf(template);
  return !isBuiltInGroup(group) || group === 'apps' || group === 'batch' || kindsWithStatus.has(kind);
}

/** Whether the target lacks a status that is about the current template. */
function isBehind({ observed, isUnreliable }: Target, isWorkload: boolean): boolean {
  const seen = numberAt(observed?.status, 'observedGeneration') ?? (isWorkload ? 0 : Infinity);
  return observed === undefined || isUnreliable === true || seen < (observed.generation ?? 0);
}

/** A target with no current status ranks worst, so that the template cannot read as ready without evidence from it. */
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

/** The worst target's conditions. An awaited condition is taken from a target that has not reached it, if there is one. */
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

function kstatusConditionOf({ cluster, health }: Target, since: number): JsonObject | undefined {
  const { status, reason, final } = health;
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
  const parts = targets.flatMap(({ share, observed, clusters = 1 }) =>
    share === undefined ? [] : { share, observed, clusters },
  );
  if (parts.length === targets.length) return summedCounts(template, parts);
  return worst.observed && restatedCounts(template, worst.observed);
}

/**
 * A template's `status`: that of its worst cluster, restated for the template's generation and replicas. Where replicas are
 * divided, the counts are summed. kubectl, Helm and kstatus then find the template ready only when every cluster is.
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
  // `helm --wait` needs this condition to learn that, say, a ConfigMap has yet to arrive.
  if (!hasStatus(template)) return isHelmManaged(template) && notReady ? { conditions: [notReady] } : undefined;

  const conditions = [...sharedConditions(worst, targets, generation), ...(notReady ? [notReady] : [])];
  return {
    ...worst.observed?.status,
    ...countsOf(template, worst, targets),
    observedGeneration: isBehind(worst, isWorkload) ? generation - 1 : generation,
    conditions: conditions.length > 0 ? conditions : undefined,
  };
}
