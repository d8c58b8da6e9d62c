import type { RolloutPolicy } from '@flotilla/core';
import type { ClusterRevision } from '@flotilla/store';
import type { Context, Requeue } from '../context.ts';

const defaultDeadlineSeconds = 600;

export function deadlineSeconds({ spec }: RolloutPolicy): number {
  return spec.progressDeadlineSeconds ?? defaultDeadlineSeconds;
}

/** Runs the progress deadlines of the `running` clusters, and stops all others. */
export function withClocks(
  clusterRevisions: Iterable<ClusterRevision>,
  running: ReadonlySet<string>,
  { now, leaderSince }: Context,
): ClusterRevision[] {
  return [...clusterRevisions].map((entry) => {
    const { cluster, waitedMs, waitingSince } = entry;
    if (running.has(cluster)) return { ...entry, waitingSince: waitingSince ?? now };
    const waited = waitingSince === undefined ? 0 : Math.max(now - Math.max(waitingSince, leaderSince), 0);
    return { ...entry, waitedMs: waitedMs + waited, waitingSince: undefined };
  });
}

export function isLate(context: Context, requeue: Requeue, policy: RolloutPolicy, entry: ClusterRevision): boolean {
  const { waitedMs, waitingSince = context.now } = entry;
  return requeue.isDue(Math.max(waitingSince, context.leaderSince) + deadlineSeconds(policy) * 1000 - waitedMs);
}
