import { whyHealthIsUnreliable, type StageStatus } from '@flotilla/core';
import type { Report, Work } from '@flotilla/store';

export type State = Exclude<StageStatus['clusters'][number]['state'], 'Waiting'>;

/** What a copy shows of the content that it was given. Blocked: it can show nothing until someone acts. */
export interface Verdict {
  state: State;
  /** A clause. Absent if it is healthy. */
  reason?: string;
}

/** The agent's word on the Work as it is now, if it has given one. */
export function currentReport(work: Work): Report | undefined {
  return work.report?.generation === work.generation ? work.report : undefined;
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

/** By the agent's last word, even if a suspension or a retry has since given the Work a new generation. */
export function wasLastHealthy({ report }: Work): boolean {
  return report?.observed?.health.status === 'Healthy';
}

/** As `wasLastHealthy`, but a report that tells nothing of health, as after a lost connection, does not count against it. */
export function mayBeWorking(work: Work): boolean {
  const status = work.report?.observed?.health.status ?? 'Unknown';
  return status === 'Unknown' ? work.everHealthy === true : status === 'Healthy';
}

export function isApplied(work: Work): boolean {
  return currentReport(work)?.state === 'Applied';
}

/** Its present content has been seen to work, now or earlier. */
export function isProven(work: Work): boolean {
  return (work.everHealthy === true && work.changedAt === undefined) || verdictOn(work).state === 'Healthy';
}
