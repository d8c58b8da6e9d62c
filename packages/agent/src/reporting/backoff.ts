import type { Outcome } from '@flotilla/store';

/** The first and the longest retry delay for each state, in milliseconds. Retries never stop. */
const schedules: Partial<Record<Outcome['state'], [number, number]>> = {
  Retrying: [200, 15_000],
  Waiting: [200, 15_000],
  Failed: [10_000, 120_000],
};

function jittered(first: number, longest: number, tries: number, random: number): number {
  return Math.min(first * 2 ** (tries - 1), longest) * (0.75 + random / 2);
}

/** The delay after this many failures in a row. Undefined for a state that needs no retry. */
export function retryDelay(state: Outcome['state'], failures: number, random: number): number | undefined {
  const schedule = schedules[state];
  return schedule && jittered(...schedule, failures, random);
}

/** The pause before reading again, from the second conflict on. The first usually means a stale cache. */
export function conflictPause(conflicts: number, random: number): number {
  return jittered(5, 100, conflicts - 1, random);
}
