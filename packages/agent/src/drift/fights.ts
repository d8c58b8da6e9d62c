import { stringifyJson, type Drift } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';

type Repairs = NonNullable<ObjectRecord['repairs']>;

/**
 * The same values coming back are a controller's sign, even a slow one's. Ever new values may be a person, who gets
 * more patience. A repair that lasts for `peaceMs` has ended the matter.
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
 * Whether to repair now, and what to remember if so, or how long to hold off because these fields keep coming back.
 * Each set of fields is a matter of its own, so a fight over one does not shield an edit to another.
 * @param stamp Of the Work. A new generation starts afresh.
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
