import { whyHealthIsUnreliable, type StageStatus } from '@flotilla/core';
import { provesHealth, type Report, type Work } from '@flotilla/store';

export type State = Exclude<StageStatus['clusters'][number]['state'], 'Waiting'>;

/** What a copy proves about its content. Blocked means that it can prove nothing until someone acts. */
export interface Verdict {
  state: State;
  /** A clause. Absent if it is healthy. */
  reason?: string;
}

/** The agent's report, if it is about the Work's current generation. */
export function currentReport(work: Work): Report | undefined {
  return work.report?.generation === work.generation ? work.report : undefined;
}

/** Healthy only if the report says that this generation is applied, has not drifted, and is healthy. */
export function verdictOn(work: Work): Verdict {
  const report = currentReport(work);
  if (report && provesHealth(report, work)) return { state: 'Healthy' };
  const doubt = whyHealthIsUnreliable({ ...report?.observed, suspended: work.options.suspended });
  if (doubt) return { state: 'Blocked', reason: doubt };
  const health = report?.observed?.health;
  if (report?.state === 'Failed') return { state: 'Failed', reason: report.message };
  if (health?.final) return { state: 'Failed', reason: health.reason };
  if (work.tombstone || report?.state !== 'Applied' || health?.status !== 'Healthy') {
    const step = work.tombstone ? 'it is being removed' : 'it is on its way';
    return { state: 'Progressing', reason: health?.reason ?? (report?.message || step) };
  }
  return { state: 'Blocked', reason: `it runs only its old pods: ${health.reason}` };
}

/** Uses the last report, even if a suspension or a retry has since given the Work a new generation. */
export function wasLastHealthy({ report }: Work): boolean {
  return report?.observed?.health.status === 'Healthy';
}

/** Like `wasLastHealthy`, but if the last report has no health, as after a lost connection, earlier health counts. */
export function mayBeWorking(work: Work): boolean {
  const status = work.report?.observed?.health.status ?? 'Unknown';
  return status === 'Unknown' ? work.everHealthy === true : status === 'Healthy';
}

export function isApplied(work: Work): boolean {
  return currentReport(work)?.state === 'Applied';
}

/** Whether the Work's current content has been seen healthy, now or earlier. */
export function isProven(work: Work): boolean {
  return (work.everHealthy === true && work.changedAt === undefined) || verdictOn(work).state === 'Healthy';
}
