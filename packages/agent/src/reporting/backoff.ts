import type { Outcome } from '@flotilla/store';

/** The first delay and the longest, in milliseconds. No state gives up. */
const schedules: Partial<Record<Outcome['state'], [number, number]>> = {
  Retrying: [200, 15_000],
  Waiting: [200, 15_000],
  Failed: [10_000, 120_000],
};

function jittered(first: number, longest: number, tries: number, random: number): number {
  return Math.min(first * 2 ** (tries - 1), longest) * (0.75 + random / 2);
}

/** When to try a Work again after its nth setback in a row. Nothing if the state is final. */
export function retryDelay(state: Outcome['state'], failures: number, random: number): number | undefined {
  const schedule = schedules[state];
  return schedule && jittered(...schedule, failures, random);
}

/** The pause before reading again, from the second conflict on. The first is usually an old status write. */
export function conflictPause(conflicts: number, random: number): number {
  return jittered(5, 100, conflicts - 1, random);
}
