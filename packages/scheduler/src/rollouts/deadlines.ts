import type { RolloutPolicy } from '@flotilla/core';
import type { ClusterRevision } from '@flotilla/store';
import type { Alarm, Context } from '../context.ts';

const defaultDeadlineSeconds = 600;

export function deadlineSeconds({ spec }: RolloutPolicy): number {
  return spec.progressDeadlineSeconds ?? defaultDeadlineSeconds;
}

/** Stops the deadlines of all but these clusters, and starts theirs. */
export function withClocks(
  clusterRevisions: Iterable<ClusterRevision>,
  running: ReadonlySet<string>,
  context: Context,
): ClusterRevision[] {
  const { now, awakeSince } = context;
  return [...clusterRevisions].map((position) => {
    const { cluster, waitedMs, waitingSince } = position;
    if (running.has(cluster)) return { ...position, waitingSince: waitingSince ?? now };
    const waited = waitingSince === undefined ? 0 : Math.max(now - Math.max(waitingSince, awakeSince), 0);
    return { ...position, waitedMs: waitedMs + waited, waitingSince: undefined };
  });
}

export function isLate(context: Context, alarm: Alarm, policy: RolloutPolicy, position: ClusterRevision): boolean {
  const { waitedMs, waitingSince = context.now } = position;
  return alarm.hasCome(Math.max(waitingSince, context.awakeSince) + deadlineSeconds(policy) * 1000 - waitedMs);
}
