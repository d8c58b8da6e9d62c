import type { Work } from '@flotilla/store';
import { currentReport } from '../dispatch/prerequisites.ts';
import { verdictOn } from '../works/health.ts';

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
