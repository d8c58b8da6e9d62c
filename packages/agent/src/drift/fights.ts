import { stringifyJson, type Drift } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';

type Repairs = NonNullable<ObjectRecord['repairs']>;

/** A repair that lasts this long has ended the matter. */
const peaceMs = 10_000;
const longestPauseMs = 300_000;

/** The same value coming back is a controller's sign. Ever new values may be a person, who gets more patience. */
const strikes = { sameValue: 3, newValue: 1, allowed: 12 };

function pauseAfter(count: number): number {
  return count < strikes.allowed
    ? 0
    : Math.min(5000 * 2 ** Math.floor((count - strikes.allowed) / strikes.sameValue), longestPauseMs);
}

/**
 * Whether to repair now, and what to remember if so, or how long to hold off because the field keeps coming back.
 * @param stamp Of the Work. A new generation starts afresh.
 */
export function judgeRepair(
  last: Repairs | undefined,
  stamp: string,
  drift: Drift,
  now: number,
): { repairs: Repairs } | { holdMs: number } {
  const [field, value] = [drift.field, stringifyJson(drift.actual ?? null)];
  const isRepeat =
    last?.stamp === stamp && last.field === field && now - last.lastAt < pauseAfter(last.count) + peaceMs;
  if (!isRepeat) return { repairs: { stamp, field, value, count: strikes.sameValue, lastAt: now } };
  const holdMs = last.lastAt + pauseAfter(last.count) - now;
  if (holdMs > 0) return { holdMs };
  const isStubborn = value === last.value || last.count >= strikes.allowed;
  return {
    repairs: {
      stamp,
      field,
      value,
      count: last.count + (isStubborn ? strikes.sameValue : strikes.newValue),
      lastAt: now,
    },
  };
}

export function describeFight({ field, changedBy = 'Something' }: Drift): string {
  return `${changedBy} keeps ${field ? `changing ${field} back` : 'deleting it'}, so repairs have slowed down. Stop that, or add ignoreDifferences to an ApplyPolicy`;
}
