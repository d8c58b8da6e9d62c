import { sameRecord, type ObjectKey } from '@flotilla/core';
import { unblockedBy, withHealthHistory, withBlockers } from '@flotilla/scheduler';
import { workKey, type Draft, type Report } from '@flotilla/store';
import { recordEvent } from '../../status/events.ts';
import { withLastFailure } from '../../status/suspensions.ts';

/** Whether the report has a new outcome, and not only a new observation of the object. */
function outcomeDiffers(report: Report, last: Report | undefined): boolean {
  if (report.generation !== last?.generation) return report.generation > (last?.generation ?? 0);
  if (report.state !== last.state || report.message !== last.message) return true;
  // Each repeat of a failure raises its Event's count.
  return report.state === 'Failed' && report.at !== last.at;
}

/** Records an agent's report on its Work. A repeated report, or one about an earlier Work, changes nothing. */
export function recordReport(draft: Draft, cluster: string, template: ObjectKey, sent: Report, now: number): void {
  const key = workKey(cluster, template);
  const work = draft.get('works', key);
  // A report from before a restore could be mistaken for the completion of a tombstone.
  if (work?.id !== sent.workId || sent.generation < (work.restored?.generation ?? 0)) return;
  const last = work.report;
  const { report: received, blockedBy } = withBlockers(draft, work, sent);
  const report = withLastFailure(received, last);
  const isNewOutcome = outcomeDiffers(report, last);
  if (!isNewOutcome && (report.generation !== last?.generation || sameRecord(report.observed, last.observed))) return;
  const isStillApplied =
    report.state === 'Applied' && last?.state === 'Applied' && report.generation === last.generation;
  if (isNewOutcome && !isStillApplied) recordEvent(draft, work, received, now);
  if (work.tombstone && (report.state === 'Removed' || report.state === 'Left')) {
    for (const successor of unblockedBy(draft, work)) draft.put('works', successor);
    return draft.delete('works', key);
  }

  const health = report.observed?.health.status ?? 'Unknown';
  const isUnhealthy = health !== 'Healthy' && health !== 'Unknown';
  const reported = {
    ...work,
    blockedBy,
    unhealthySince: isUnhealthy ? ((isStillApplied ? work.unhealthySince : undefined) ?? now) : undefined,
    // A change of health is not a new apply, so it keeps the apply's time and conflict count.
    report: isStillApplied ? { ...report, at: last.at, conflicts: last.conflicts } : report,
    everApplied: work.everApplied || report.state === 'Applied',
    memberUid: work.options.strategy === 'ReadOnly' ? undefined : (report.observed?.uid ?? work.memberUid),
  };
  draft.put('works', withHealthHistory(work, reported));
}
