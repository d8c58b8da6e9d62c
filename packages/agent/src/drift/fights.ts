import { stringifyJson, type Drift } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';

type Repairs = NonNullable<ObjectRecord['repairs']>;

/**
 * Each repair adds to a penalty, and a high penalty pauses repairs. The same values coming back suggest a controller,
 * even a slow one. New values may be a person's, so they cost less. A repair that lasts `quietMs` resets the penalty.
 */
const sameValues = { penalty: 3, quietMs: 120_000 };
const newValues = { penalty: 1, quietMs: 10_000 };
const pauseThreshold = 12;
const longestPauseMs = 300_000;
const mostFights = 4;

function pauseAfter(penalty: number): number {
  if (penalty < pauseThreshold) return 0;
  return Math.min(5000 * 2 ** Math.floor((penalty - pauseThreshold) / sameValues.penalty), longestPauseMs);
}

/**
 * Returns the history to record if the drift is to be repaired now, or how long to pause if it keeps coming back. Each
 * set of fields has its own history, so a fight over one does not delay the repair of another. A new generation of the
 * Work resets every history.
 */
export function decideRepair(
  earlier: Repairs = [],
  workGeneration: string,
  drift: readonly Drift[],
  now: number,
): { repairs: Repairs } | { pauseMs: number } {
  const fields = stringifyJson(drift.map(({ field }) => field));
  const values = stringifyJson(drift.map(({ actual }) => actual ?? null));
  const last = earlier.find((fight) => fight.workGeneration === workGeneration && fight.fields === fields);
  const pauseMs = last ? last.lastAt + pauseAfter(last.penalty) - now : -Infinity;
  if (pauseMs > 0) return { pauseMs };

  const rule = last && (last.values === values || last.penalty >= pauseThreshold) ? sameValues : newValues;
  const penalty = last && -pauseMs < rule.quietMs ? last.penalty + rule.penalty : sameValues.penalty;
  const others = earlier.filter((fight) => fight !== last && fight.workGeneration === workGeneration);
  return { repairs: [{ workGeneration, fields, values, penalty, lastAt: now }, ...others].slice(0, mostFights) };
}

export function describeFight({ field, changedBy = 'Something' }: Drift): string {
  return `${changedBy} keeps ${field ? `changing ${field} back` : 'deleting it'}, so repairs have slowed down. Stop that, or add ignoreDifferences to an ApplyPolicy`;
}
