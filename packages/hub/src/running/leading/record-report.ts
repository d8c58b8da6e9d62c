import { sameRecord, type ObjectKey } from '@flotilla/core';
import { remainingDependencies, unblockedBy, withBlockers } from '@flotilla/scheduler';
import { isReportOf, keepsOwnReport, repeatsOutcome, withOwnReport, withReport, workKey } from '@flotilla/store';
import type { Draft, Report } from '@flotilla/store';
import { endWork } from '../../status/left-copies.ts';
import { withLastFailure } from '../../status/suspensions.ts';
import type { NewOutcome } from './event-recorder.ts';

/**
 * Gives a Work its agent's report. The Work's row is written only for what a gate waits for: the end of a removal, an
 * object that blocks this one, and dependencies that may go. A report on an earlier Work changes nothing.
 * @param mayBeLoaded The Work may have had this report since the hub loaded the catalog. It is then still news to the
 * other hubs.
 * @returns The report's outcome if it is new, for an Event.
 */
export function recordReport(
  draft: Draft,
  cluster: string,
  template: ObjectKey,
  sent: Report,
  now: number,
  mayBeLoaded = false,
): NewOutcome | undefined {
  const key = workKey(cluster, template);
  const work = draft.get('works', key);
  if (!work || !isReportOf(work, sent)) return undefined;
  const { report: received, blockedBy } = withBlockers(draft, work, sent);
  const report = withLastFailure(received, work.report);
  const isNewOutcome = !repeatsOutcome(report, work.report) || (mayBeLoaded && !sent.earlier?.first);
  const apiVersion = draft.get('manifests', work.manifestId)?.manifest.apiVersion ?? '';
  const outcome = isNewOutcome ? { work, report: received, apiVersion } : undefined;
  if (work.tombstone && (report.state === 'Removed' || report.state === 'Left')) {
    for (const successor of unblockedBy(draft, work)) draft.put('works', successor);
    endWork(draft, work, report, now);
    return outcome;
  }

  const reported = withReport(work, report, now);
  const next = { ...reported, blockedBy, dependencies: remainingDependencies(reported) };
  const isKeptInRow = keepsOwnReport(work, report.generation);
  // Another hub may have read a report that was replaced before the leader saw it. Only a mere retry rules that out.
  const isRetry = sent.earlier?.first !== undefined && !sent.observed;
  if (!mayBeLoaded && (isKeptInRow || isRetry) && sameRecord(next, work)) return outcome;
  if (report !== sent) {
    draft.put('works', withOwnReport(next));
    return outcome;
  }
  const observed = draft.observe(next);
  const passesGate = !sameRecord(blockedBy, work.blockedBy) || next.dependencies !== work.dependencies;
  if (passesGate || isKeptInRow) draft.put('works', observed);
  return outcome;
}
