import { taintKeys, tolerates, type PropagationTerms, type Taint } from '@flotilla/core';
import type { Departure, Work } from '@flotilla/store';
import type { Context, Requeue } from '../context.ts';
import type { FleetMember } from '../fleet/fleet.ts';

export type Cause = Pick<Departure, 'cause' | 'reason' | 'purge' | 'deadline'>;

/** Karmada's default, for a cluster that is down and for an application that is unhealthy. */
const defaultTolerationSeconds = 300;

/**
 * How long the terms tolerate the first of these taints that a toleration matches. A policy opts in to failover with
 * `failover.cluster`, or with a toleration that has `tolerationSeconds`.
 * @param untolerated The result if `failover.cluster` is set and no toleration matches.
 */
function toleratedSeconds(terms: PropagationTerms, taints: readonly Taint[], untolerated: number): number {
  const tolerations = terms.placement?.clusterTolerations ?? [];
  const matching = taints
    .map((taint) => tolerations.filter((toleration) => tolerates(toleration, taint)))
    .find((found) => found.length > 0);
  if (!matching) return terms.failover?.cluster ? untolerated : Infinity;
  return Math.min(...matching.map(({ tolerationSeconds }) => tolerationSeconds ?? Infinity));
}

/** A toleration of either the not-ready or the unreachable taint counts for both. */
function toleratedSecondsDown(terms: PropagationTerms, isUnreachable: boolean): number {
  const { notReady, unreachable } = taintKeys;
  const keys = isUnreachable ? [unreachable, notReady] : [notReady, unreachable];
  const taints = keys.map((key): Taint => ({ key, effect: 'NoExecute' }));
  return toleratedSeconds(terms, taints, defaultTolerationSeconds);
}

/** Whether a workload under these terms ever leaves a cluster for being down. */
export function failsOverWhenDown(terms: PropagationTerms): boolean {
  return [true, false].some((isUnreachable) => toleratedSecondsDown(terms, isUnreachable) < Infinity);
}

function isOver(requeue: Requeue, since: number, seconds: number): boolean {
  return seconds < Infinity && requeue.isDue(since + seconds * 1000);
}

/** Why workloads under these terms should leave the cluster now: a drain, a NoExecute taint or a long outage. */
export function clusterCause(
  { fleet, leaderSince }: Context,
  requeue: Requeue,
  { terms, isDivided }: { terms: PropagationTerms; isDivided: boolean },
  { cluster, down, isUnreachable, since }: FleetMember,
): Cause | undefined {
  const taints = cluster.spec?.taints ?? [];
  const purge = terms.failover?.cluster?.purgeMode ?? 'Gracefully';
  if (isDivided && taints.some(({ key }) => key === taintKeys.draining)) {
    return { cause: 'Drained', reason: 'the cluster is drained', purge: 'Gracefully' };
  }
  const evicting = taints.find(
    (taint) =>
      taint.effect === 'NoExecute' &&
      isOver(requeue, Date.parse(taint.timeAdded ?? '') || 0, toleratedSeconds(terms, [taint], 0)),
  );
  if (evicting) return { cause: 'Tainted', reason: `the cluster has the taint ${evicting.key}:NoExecute`, purge };

  if (!down || fleet.quorumSince === undefined) return undefined;
  const seenDownSince = Math.max(since, fleet.quorumSince, leaderSince);
  return isOver(requeue, seenDownSince, toleratedSecondsDown(terms, isUnreachable))
    ? { cause: 'Down', reason: 'the cluster was down for longer than the policy tolerates', purge }
    : undefined;
}

/** The cause for leaving, if this copy has been unhealthy for longer than the terms allow. */
export function applicationCause(
  { fleet, now, leaderSince }: Context,
  requeue: Requeue,
  terms: PropagationTerms,
  work: Work,
): Cause | undefined {
  const rule = terms.failover?.application;
  const member = fleet.get(work.cluster);
  if (!rule || !member || member.down || fleet.quorumSince === undefined) return undefined;
  if (work.unhealthySince === undefined || work.report?.generation !== work.generation) return undefined;
  const seconds = rule.decisionConditions.tolerationSeconds ?? defaultTolerationSeconds;
  if (!isOver(requeue, Math.max(work.unhealthySince, member.since, leaderSince), seconds)) return undefined;
  return {
    cause: 'Unhealthy',
    reason: `it was unhealthy there for ${seconds} s`,
    purge: rule.purgeMode ?? 'Gracefully',
    deadline: rule.gracePeriodSeconds ? now + rule.gracePeriodSeconds * 1000 : undefined,
  };
}
