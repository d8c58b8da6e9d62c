import { sameJson, timestamp, type KindInfo } from '@flotilla/core';
import type { Change, Draft, Heartbeat, MemberStatus, Reader, Stored } from '@flotilla/store';

const noAgent = {
  ready: 'Unknown',
  reason: 'NoAgent',
  message:
    'No agent is serving the cluster; start flotilla agent (beside it, in pull mode), or a hub without --no-agents',
} as const;

export function readiness(reader: Reader, cluster: string): MemberStatus {
  return reader.get('memberStatuses', cluster) ?? { name: cluster, since: 0, ...noAgent };
}

/** As users are shown it. A cluster whose unjoin was cut short takes nothing new, so it must not look ready. */
export function shownReadiness(reader: Reader, cluster: string): MemberStatus {
  const status = readiness(reader, cluster);
  if (!reader.get('members', cluster)?.leaving) return status;
  return {
    ...status,
    ready: 'False',
    reason: 'Leaving',
    message: 'It is being unjoined; if that was cut short, run unjoin or join again',
  };
}

export function lastSeenTime({ lastSeenAt }: MemberStatus): string | undefined {
  return lastSeenAt === undefined ? undefined : timestamp(lastSeenAt);
}

/** The resource version of a Work as it is shown, which is with its cluster's readiness. */
export function shownVersion(reader: Reader, work: Stored<'works'>): number {
  return Math.max(work.version, reader.get('memberStatuses', work.cluster)?.version ?? 0);
}

/** The Works that read differently after this change, because it is to the readiness of their cluster. */
export function worksAffectedBy(reader: Reader, change: Change): Stored<'works'>[] {
  if (change.table !== 'memberStatuses') return [];
  const { key, before, after } = change;
  const isSame = before?.ready === after?.ready && before?.message === after?.message;
  return isSame ? [] : reader.find('works', 'cluster', key);
}

/** The status that a heartbeat, or the lack of one, makes of the last. Nothing if that is no change. */
export function nextStatus(
  last: MemberStatus,
  heartbeat: Heartbeat | undefined,
  now: number,
  lastSeenAt = now,
): MemberStatus | undefined {
  const reported = heartbeat
    ? {
        ready: heartbeat.ready ? ('True' as const) : ('False' as const),
        reason: heartbeat.reason,
        message: heartbeat.message,
        agent: heartbeat.agent,
        kubernetesVersion: heartbeat.kubernetesVersion ?? last.kubernetesVersion,
        kindsHash: heartbeat.kindsHash ?? last.kindsHash,
        strays: heartbeat.strays,
      }
    : { ...noAgent, agent: undefined };
  const next = { ...last, ...reported };
  if (next.ready === last.ready) return sameJson(next, last) ? undefined : next;
  if (next.ready === 'True') return { ...next, since: now, lastSeenAt: undefined };
  return { ...next, since: now, lastSeenAt: last.ready === 'True' ? lastSeenAt : last.lastSeenAt };
}

/** Stores a cluster's status, and keeps just the lists of kinds that some cluster serves. */
export function saveStatus(
  draft: Draft,
  cluster: string,
  status: MemberStatus | undefined,
  served?: { hash: string; kinds: KindInfo[] },
): void {
  const lastHash = draft.get('memberStatuses', cluster)?.kindsHash;
  if (status) draft.put('memberStatuses', status);
  else draft.delete('memberStatuses', cluster);
  if (served && served.hash === status?.kindsHash) draft.put('discoveries', served);
  if (lastHash && draft.find('memberStatuses', 'kindsHash', lastHash).length === 0)
    draft.delete('discoveries', lastHash);
}
