import { someOf, type StageStatus } from '@flotilla/core';
import type { Work } from '@flotilla/store';
import { currentReport } from '../dispatch/prerequisites.ts';

export type State = Exclude<StageStatus['clusters'][number]['state'], 'Waiting'>;

/** What a copy shows of the content that it was given. Blocked: it can show nothing until someone acts. */
export interface Verdict {
  state: State;
  /** A clause. Absent if it is healthy. */
  reason?: string;
}

/** Why the health of a Work's object says nothing of the Work's content, if it does not. */
export function doubtAbout(work: Work): string | undefined {
  // Under ReadOnly the content is someone else's to write.
  const drift = work.options.strategy === 'ReadOnly' ? undefined : currentReport(work)?.observed?.drift;
  const fields = someOf((drift ?? []).map(({ field }) => field).filter(Boolean));
  const edit = drift && (fields ? `was changed by hand (${fields})` : 'was deleted by hand');
  const doubts = [work.options.suspended && 'is suspended', edit].filter(Boolean);
  return doubts.length > 0 ? `it ${doubts.join(' and ')}` : undefined;
}

/** Healthy only on a report that this very generation is applied, is untouched, and works. */
export function verdictOn(work: Work): Verdict {
  const doubt = doubtAbout(work);
  if (doubt) return { state: 'Blocked', reason: doubt };
  const report = currentReport(work);
  const health = report?.observed?.health;
  if (report?.state === 'Failed') return { state: 'Failed', reason: report.message };
  if (health?.final) return { state: 'Failed', reason: health.reason };
  if (work.tombstone || report?.state !== 'Applied' || health?.status !== 'Healthy') {
    const step = work.tombstone ? 'it is being removed' : 'it is on its way';
    return { state: 'Progressing', reason: health?.reason ?? (report?.message || step) };
  }
  if (health.oldPodsOnly) return { state: 'Blocked', reason: `it runs only its old pods: ${health.reason}` };
  return { state: 'Healthy' };
}
