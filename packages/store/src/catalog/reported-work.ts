/** How an agent's report changes a Work in a hub's memory. Every hub applies these rules, and stores nothing. */
import { evidenceOf, repeatsOutcome, type Report } from '../messages/report.ts';
import type { Change } from './reader.ts';
import type { Work } from './rows.ts';

/** False for a report on another Work, on a generation that this hub does not know, or on one older than the last report's. */
export function isReportOf(work: Work, { workId, generation }: Report): boolean {
  // A report from before a restore could be mistaken for the completion of a tombstone.
  const oldest = Math.max(work.restored?.generation ?? 0, work.report?.generation ?? 0);
  return workId === work.id && generation >= oldest && generation <= work.generation;
}

/** The Work with this report, and with all that its reports have shown. */
export function withReport<T extends Work>(work: T, sent: Report, now: number): T {
  const { state, reason, message, observed, workId, generation, earlier } = sent;
  const last = repeatsOutcome(sent, work.report) ? work.report : undefined;
  // A change of health is not a new apply, so it keeps the apply's time and conflict count.
  const { at, conflicts } = last ?? earlier?.first ?? sent;
  const { uid, everApplied, everHealthy, proven } = evidenceOf(sent, work);
  const health = observed?.health.status ?? 'Unknown';
  const isUnhealthy = health !== 'Healthy' && health !== 'Unknown';
  return {
    ...work,
    report: { state, reason, message, observed, workId, generation, at, conflicts },
    memberUid: work.options.strategy === 'ReadOnly' ? undefined : (uid ?? work.memberUid),
    everApplied: work.everApplied || everApplied,
    everHealthy: work.everHealthy || everHealthy,
    unhealthySince: isUnhealthy ? ((last && work.unhealthySince) ?? now) : undefined,
    changedAt: proven ? undefined : work.changedAt,
    replacedAt: proven ? undefined : work.replacedAt,
  };
}

/**
 * A Work whose row keeps its report, because the cluster's keys cannot give it: the hub has reworded the report, or the
 * Work goes into a backup or is restored.
 */
export function withOwnReport<T extends Work>(work: T): T {
  return { ...work, reportVersion: undefined };
}

/** Whether the row keeps a report on this generation. Only a write of the row replaces that by another on the same one. */
export function keepsOwnReport({ report, reportVersion }: Work, generation: number): boolean {
  return reportVersion === undefined && report?.generation === generation;
}

/** A Work as its row is stored. */
export function storedPartOf<T extends Work>(work: T): T {
  return work.reportVersion === undefined ? work : { ...work, report: undefined };
}

/** A row that was read from Redis, with the report that this hub already has for it. */
export function withKnownReport<T extends Work>(row: T, known: Work | undefined): T {
  return row.reportVersion !== undefined && row.id === known?.id ? { ...row, report: known.report } : row;
}

/** Whether the change is a report and no more, so that no row is written. */
export function isOnlyReport({ table, version, before, after }: Change): boolean {
  return table === 'works' && after?.reportVersion === version && after.version === before?.version;
}

/** The clusters from which these changes have a report that arrived after a version. */
export function clustersReportedIn(changes: readonly Change[], since: number): string[] {
  const clusters = new Set<string>();
  for (const { table, after } of changes)
    if (table === 'works' && after && (after.reportVersion ?? 0) > since) clusters.add(after.cluster);
  return [...clusters];
}
