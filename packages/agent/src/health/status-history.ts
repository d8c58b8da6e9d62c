import { hash } from 'node:crypto';
import { listAt, omit, stringAt, stringifyJson, type Health, type Json, type JsonObject } from '@flotilla/core';
import type { StatusHistory } from '@flotilla/store';
import { uidOf } from '../member/metadata.ts';

const digest = (value: Json | undefined) => hash('sha1', stringifyJson(value ?? null), 'base64').slice(0, 12);

/** A status in which only timestamps changed, as by a heartbeat, is not a response to a spec change. */
const withoutTimes = (status: Json = null) => stringifyJson(status).replace(/"\d{4}-\d\d-\d\dT[\d:.+Z-]+"/g, '');

/** The timestamps of these conditions distinguish two failures with the same message. */
const failureConditions = ['Progressing', 'Stalled', 'Failed'];

function failureDigest(live: JsonObject, { status, reason }: Health): string | undefined {
  const conditions = listAt(live, 'status', 'conditions').filter((condition) =>
    failureConditions.includes(stringAt(condition, 'type') ?? ''),
  );
  return status === 'Degraded' ? digest([reason, conditions]) : undefined;
}

/**
 * Updates an object's history, noting whether its status or failure dates from before the last spec change.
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
    // The generation would not do: a status write also raises it if the kind has no status subresource.
    spec: digest(omit(live, ['apiVersion', 'metadata', 'status'])),
    status: digest(withoutTimes(live.status)),
    trouble: failureDigest(live, health),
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
