import { compareText, count, Fault, isCluster, isKind, kinds, refOfKey } from '@flotilla/core';
import type { Health, RestoreOptions, RestoreResult } from '@flotilla/core';
import { currentReport } from '@flotilla/scheduler';
import { replaceAll } from '@flotilla/store';
import type { Draft, Member, MemberStatus, Reader, Rollout, TableName, Work } from '@flotilla/store';
import type { Transaction } from '../writes/transaction.ts';
import { countsOf, type Backup } from './file.ts';

const accessTables: TableName[] = ['tokens', 'audit', 'auditCursors'];

/** Then it keeps them, so that a restore brings back no token that it revoked, and erases none of its audit log. */
function hasOwnAccess(reader: Reader): boolean {
  return accessTables.some((table) => reader.all(table).length > 0);
}

/**
 * Replaces the catalog with a backup's, and suspends the whole fleet in the same commit. Members and agents may be
 * ahead of the backup, so nothing that it says of them counts until they have said it again.
 */
export function restore({ draft, now }: Transaction, backup: Backup, { replace }: RestoreOptions): RestoreResult {
  const result = outlook(draft, backup);
  const { replaced } = result;
  if (replaced && !replace) {
    const had = `${count(replaced.objects, 'object')} and ${count(replaced.clusters, 'cluster')}`;
    throw new Fault('Conflict', `The hub has ${had}, so nothing was restored. To replace them, set replace.`);
  }

  const connected = draft
    .all('members')
    .map((member) => ({ member, status: draft.get('memberStatuses', member.name) }));
  replaceAll(draft, backup.catalog, hasOwnAccess(draft) ? accessTables : []);
  for (const status of draft.all('memberStatuses')) draft.put('memberStatuses', { ...status, since: now });
  for (const { member, status } of connected) keepConnection(draft, member, status);

  draft.put('suspensions', { scope: 'all', name: '', since: now });
  // A generation never outruns the store's version, so no stamp, record or report has had this one.
  const generation = draft.version;
  for (const work of draft.all('works')) draft.put('works', paused(work, generation));
  const savedAt = Date.parse(backup.cover.createdAt);
  for (const rollout of draft.all('rollouts')) draft.put('rollouts', withClocksStopped(rollout, savedAt));
  return result;
}

function outlook(current: Reader, { cover, catalog: saved }: Backup): RestoreResult {
  const objects = current.all('objects').filter(({ key, body }) => !isCluster(body) && !saved.get('objects', key));
  const clusters = current.all('members').filter(({ name }) => !saved.get('members', name));
  const had = countsOf(current);
  return {
    backup: cover,
    replaced: had.objects + had.clusters > 0 ? had : undefined,
    tokens: hasOwnAccess(current) ? 0 : saved.all('tokens').length,
    forgotten: {
      objects: objects
        .map(({ key }) => key)
        .sort(compareText)
        .map(refOfKey),
      clusters: clusters.map(({ name }) => name).sort(compareText),
    },
  };
}

/** A cluster that is still a member keeps its credential and its keys, since the backup's may have been revoked. */
function keepConnection(draft: Draft, member: Member, status: MemberStatus | undefined): void {
  const saved = draft.get('members', member.name);
  if (!saved || (saved.id !== member.id && saved.clusterUid !== member.clusterUid)) return;
  const { workers, qps, leaving } = saved;
  draft.put('members', { ...member, workers, qps, leaving });
  if (status)
    draft.put('memberStatuses', { ...status, kindsHash: draft.get('memberStatuses', member.name)?.kindsHash });
}

function paused(work: Work, generation: number): Work {
  return {
    ...work,
    generation,
    options: { ...work.options, suspended: true },
    restored: { generation, revision: work.revision, jobHealth: jobHealthOf(work) },
  };
}

function jobHealthOf(work: Work): Health | undefined {
  if (!isKind(refOfKey(work.template), kinds.job)) return undefined;
  const earlier = work.restored?.revision === work.revision ? work.restored.jobHealth : undefined;
  const report = currentReport(work);
  return report?.state === 'Applied' ? report.observed?.health : earlier;
}

/** The time that a backup lay on the shelf counts neither against a deadline nor as a soak. */
function withClocksStopped(rollout: Rollout, savedAt: number): Rollout {
  const positions = rollout.positions.map(({ waitingSince = savedAt, ...position }) => ({
    ...position,
    waitedMs: position.waitedMs + Math.max(savedAt - waitingSince, 0),
  }));
  return { ...rollout, positions, progress: { ...rollout.progress, healthySince: undefined } };
}
