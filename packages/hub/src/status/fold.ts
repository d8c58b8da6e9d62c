import type { ObjectKey } from '@flotilla/core';
import { workKey, type Draft, type Report } from '@flotilla/store';
import { recordEvent } from './events.ts';

function isNews(report: Report, last: Report | undefined): boolean {
  if (report.generation !== last?.generation) return report.generation > (last?.generation ?? 0);
  if (report.state !== last.state || report.message !== last.message) return true;
  // Each new failure counts on its Event.
  return report.state === 'Failed' && report.at !== last.at;
}

/** Takes an agent's report into its Work. Folding one in twice, or one about an earlier Work, changes nothing. */
export function foldReport(draft: Draft, cluster: string, template: ObjectKey, report: Report, now: number): void {
  const key = workKey(cluster, template);
  const work = draft.get('works', key);
  if (work?.id !== report.workId || !isNews(report, work.report)) return;
  recordEvent(draft, work, report, now);
  if (work.tombstone && (report.state === 'Removed' || report.state === 'Left')) draft.delete('works', key);
  else draft.put('works', { ...work, report, everApplied: work.everApplied || report.state === 'Applied' });
}
