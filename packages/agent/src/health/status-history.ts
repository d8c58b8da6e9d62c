import { hash } from 'node:crypto';
import { listAt, omit, stringAt, stringifyJson, type Health, type Json, type JsonObject } from '@flotilla/core';
import type { StatusHistory } from '@flotilla/store';
import { uidOf } from '../member/metadata.ts';

const digest = (value: Json | undefined) => hash('sha1', stringifyJson(value ?? null), 'base64').slice(0, 12);

/** A status in which only times have moved on, as by a heartbeat, is no answer to a change. */
const withoutTimes = (status: Json = null) => stringifyJson(status).replace(/"\d{4}-\d\d-\d\dT[\d:.+Z-]+"/g, '');

/** These carry the times by which one failure is told from the next with the same words. */
const failureConditions = ['Progressing', 'Stalled', 'Failed'];

function troubleIn(live: JsonObject, { status, reason }: Health): string | undefined {
  const conditions = listAt(live, 'status', 'conditions').filter((condition) =>
    failureConditions.includes(stringAt(condition, 'type') ?? ''),
  );
  return status === 'Degraded' ? digest([reason, conditions]) : undefined;
}

/**
 * What to remember after seeing the object so. It notes what the status still has from before the spec last changed.
 * @param health What the status says, whichever generation it is about.
 */
export function updateHistory(
  last: StatusHistory | undefined,
  live: JsonObject,
  health: Health,
  now: number,
): StatusHistory {
  const seen = {
    uid: uidOf(live),
    // Not the generation, which a write to the status also raises where the kind has no status subresource.
    spec: digest(omit(live, ['apiVersion', 'metadata', 'status'])),
    status: digest(withoutTimes(live.status)),
    trouble: troubleIn(live, health),
  };
  if (last?.uid !== seen.uid) return { ...seen, firstSeenAt: now, changedAt: now };
  const isChanged = last.spec !== seen.spec;
  return {
    ...(isChanged ? { firstSeenAt: last.firstSeenAt, changedAt: now } : last),
    ...seen,
    hasOldStatus: (last.status === seen.status && (isChanged || last.hasOldStatus)) || undefined,
    hasOldTrouble: (!!seen.trouble && last.trouble === seen.trouble && (isChanged || last.hasOldTrouble)) || undefined,
  };
}
