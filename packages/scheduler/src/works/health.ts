import { whyHealthIsUnreliable, type StageStatus } from '@flotilla/core';
import type { Work } from '@flotilla/store';
import { currentReport } from '../dispatch/prerequisites.ts';

export type State = Exclude<StageStatus['clusters'][number]['state'], 'Waiting'>;

/** What a copy shows of the content that it was given. Blocked: it can show nothing until someone acts. */
export interface Verdict {
  state: State;
  /** A clause. Absent if it is healthy. */
  reason?: string;
}

/** Healthy only on a report that this very generation is applied, is untouched, and works. */
export function verdictOn(work: Work): Verdict {
  const report = currentReport(work);
  const doubt = whyHealthIsUnreliable({ ...report?.observed, suspended: work.options.suspended });
  if (doubt) return { state: 'Blocked', reason: doubt };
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
