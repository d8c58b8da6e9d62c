import { generationOf, hasContent, isBuiltInGroup, numberAt, progressing, stringifyJson } from '@flotilla/core';
import type { GroupKind, Health, JsonObject } from '@flotilla/core';
import type { StatusHistory } from '@flotilla/store';

/** How long an operator has to write a status for a new or changed object, before the status is taken as it is. */
export const graceMs = 15_000;

/** An operator may acknowledge a new spec in one status write, and withdraw `Ready` only in the next. */
const settleMs = 5000;

export interface TimedHealth {
  health: Health;
  /** The verdict changes after this long, even if the object does not. */
  requeueAfterMs?: number;
}

/** Jobs and Pods take no new spec once they run, and no change revives them once they have failed. */
export const runsOnce = ({ group, kind }: GroupKind) => ['Job.batch', 'Pod.'].includes(`${kind}.${group}`);

/**
 * Keeps a status from before the latest spec change from counting for that change. A controller may copy an old
 * condition into a status with the new `observedGeneration`, and many write no generation at all.
 */
export function discountStaleStatus(
  kind: GroupKind,
  live: JsonObject,
  health: Health,
  { changedAt, hasOldStatus, hasOldTrouble }: StatusHistory,
  now: number,
): TimedHealth {
  const waitFor = (timeoutMs: number, reason: string, after: Health): TimedHealth =>
    now < changedAt + timeoutMs
      ? { health: progressing(reason), requeueAfterMs: changedAt + timeoutMs - now }
      : { health: after };

  if (health.status === 'Degraded' && hasOldTrouble && !runsOnce(kind)) {
    // A controller does not rewrite a missed progress deadline, so the new spec gets a whole deadline of its own.
    const deadlineSeconds = health.final ? numberAt(live, 'spec', 'progressDeadlineSeconds') : undefined;
    const after: Health = hasOldStatus ? { status: 'Degraded', reason: health.reason } : health;
    const reason = 'Its controller has given no verdict on the latest change yet';
    return waitFor(deadlineSeconds ? deadlineSeconds * 1000 : graceMs, reason, after);
  }
  const reliesOnStatus = health.status === 'Healthy' && !health.resting && hasContent(live.status);
  if (!reliesOnStatus || isBuiltInGroup(kind.group)) return { health };
  if (hasOldStatus) return waitFor(graceMs, 'Its status is still the one from before the latest change', health);
  const namesGeneration = /generation":/i.test(stringifyJson(live.status ?? null));
  return namesGeneration || generationOf(live) <= 1
    ? { health }
    : waitFor(settleMs, 'Its status does not say whether it is about the latest change', health);
}
