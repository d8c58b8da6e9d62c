import { describeKey, failed, progressing, type TargetStatus } from '@flotilla/core';
import { currentReport } from '@flotilla/scheduler';
import type { Binding, MemberStatus, Observation, Report, Work } from '@flotilla/store';
import { lastSeenTime } from './readiness.ts';

const unanswered = { state: 'Pending', reason: 'Pending', message: '' } as const;

/** A Work's status. While its cluster is not ready the status is Unknown, whatever the last report said. */
export function workStatus(work: Work, cluster: MemberStatus): TargetStatus {
  if (cluster.ready !== 'True') {
    const lastSeen = lastSeenTime(cluster);
    const message = lastSeen ? `${cluster.message} (last seen ${lastSeen})` : cluster.message;
    const health = { status: 'Unknown', reason: message } as const;
    return { cluster: work.cluster, state: 'Unknown', message, health };
  }
  const { state, reason, message } = currentReport(work) ?? unanswered;
  const isRemoving = state === 'Removed' || (work.tombstone !== undefined && state !== 'Failed');
  const observed = observationOf(work, cluster);
  const health =
    observed?.health ?? (state === 'Failed' ? failed(message) : progressing(message || 'It is on its way'));
  return {
    cluster: work.cluster,
    state: isRemoving ? 'Removing' : state,
    message: message || undefined,
    health: work.tombstone ? undefined : health,
    drift: observed?.drift,
    notKept: observed?.notKept,
    warnings: observed?.warnings,
    blocked: (state === 'Waiting' && !isRemoving && reason !== 'Suspended') || undefined,
  };
}

/** Whether no agent has answered the Work's latest change. */
export function isQueued(work: Work | undefined): boolean {
  return work !== undefined && !currentReport(work);
}

/** The cause of a Work's status, in CamelCase. */
export function workReason(work: Work, cluster: MemberStatus): string {
  return cluster.ready === 'True' ? (currentReport(work) ?? unanswered).reason : cluster.reason;
}

/** The observation of the Work's current generation. Undefined while its cluster is not ready. */
export function observationOf(work: Work, cluster: MemberStatus): Observation | undefined {
  return cluster.ready === 'True' ? currentReport(work)?.observed : undefined;
}

/** How a Work's last attempt ended, for a retry. A copy in which the member did not keep a field counts as Failed. */
export function stateForRetry(work: Work): Report['state'] | undefined {
  const report = currentReport(work);
  return report?.state === 'Applied' && report.observed?.notKept && !work.options.suspended ? 'Failed' : report?.state;
}

/** Karmada's three words for health. */
export function karmadaHealth({ health }: TargetStatus): string {
  if (!health || health.status === 'Unknown') return 'Unknown';
  return health.status === 'Healthy' ? 'Healthy' : 'Unhealthy';
}

export function appliedStatus({ state }: TargetStatus): 'True' | 'False' | 'Unknown' {
  if (state === 'Applied') return 'True';
  return state === 'Unknown' || state === 'Pending' ? 'Unknown' : 'False';
}

/** Why a binding's state is not Scheduled, for people to read. */
export function placementMessage({ state, policy, placements }: Binding): string | undefined {
  if (policy === undefined || state === 'Scheduled') return undefined;
  const name = describeKey(policy);
  if (state === 'Orphaned') return `${name} no longer claims it, so it stays on its clusters as it was`;
  if (state === 'Dormant') return `${name} is lazy, and takes effect when the object next changes`;
  return `${name} fits no cluster, so the object stays where it was: ${placements[0]?.unplaceable}`;
}
