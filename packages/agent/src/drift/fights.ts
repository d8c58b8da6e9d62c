import { stringifyJson, type Drift } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';

type Repairs = NonNullable<ObjectRecord['repairs']>;

/**
 * The same values coming back are a controller's sign, even a slow one's. Ever new values may be a person, who gets
 * more patience. A repair that lasts for `peaceMs` has ended the matter.
 */
const sameValues = { strikes: 3, peaceMs: 120_000 };
const newValues = { strikes: 1, peaceMs: 10_000 };
const allowedStrikes = 12;
const longestPauseMs = 300_000;
const mostFights = 4;

function pauseAfter(strikes: number): number {
  if (strikes < allowedStrikes) return 0;
  return Math.min(5000 * 2 ** Math.floor((strikes - allowedStrikes) / sameValues.strikes), longestPauseMs);
}

/**
 * Whether to repair now, and what to remember if so, or how long to hold off because these fields keep coming back.
 * Each set of fields is a matter of its own, so a fight over one does not shield an edit to another.
 * @param stamp Of the Work. A new generation starts afresh.
 */
export function judgeRepair(
  earlier: Repairs = [],
  stamp: string,
  drift: readonly Drift[],
  now: number,
): { repairs: Repairs } | { holdMs: number } {
  const fields = stringifyJson(drift.map(({ field }) => field));
  const values = stringifyJson(drift.map(({ actual }) => actual ?? null));
  const last = earlier.find((fight) => fight.stamp === stamp && fight.fields === fields);
  const holdMs = last ? last.lastAt + pauseAfter(last.strikes) - now : -Infinity;
  if (holdMs > 0) return { holdMs };

  const rule = last && (last.values === values || last.strikes >= allowedStrikes) ? sameValues : newValues;
  const strikes = last && -holdMs < rule.peaceMs ? last.strikes + rule.strikes : sameValues.strikes;
  const others = earlier.filter((fight) => fight !== last && fight.stamp === stamp);
  return { repairs: [{ stamp, fields, values, strikes, lastAt: now }, ...others].slice(0, mostFights) };
}

export function describeFight({ field, changedBy = 'Something' }: Drift): string {
  return `${changedBy} keeps ${field ? `changing ${field} back` : 'deleting it'}, so repairs have slowed down. Stop that, or add ignoreDifferences to an ApplyPolicy`;
}
