import { createHmac } from 'node:crypto';
import { diffResources, mask, sameJson, stringifyJson, type Drift, type Resource } from '@flotilla/core';
import type { Observation, Reader, Work } from '@flotilla/store';
import { requireMember } from '../members/join.ts';
import { readiness } from '../status/readiness.ts';

/** An agent reports no more fields of one object than this. */
const mostFields = 20;

/** The last report counts whatever its generation: a suspended Work's edits are still there while a new one is awaited. */
function lastSeen(reader: Reader, work: Work): Observation | undefined {
  return readiness(reader, work.cluster).ready === 'True' ? work.report?.observed : undefined;
}

/** A copy's hand edits, but for those that agree with `next`, which is to be written there, or with a later stage's content. */
export function editsLostTo(reader: Reader, work: Work, next: Resource | undefined): Drift[] {
  const drift = lastSeen(reader, work)?.drift?.filter(({ awaited }) => !awaited) ?? [];
  // The fields that are not reported may be lost even if all of these stay.
  if (drift.length === 0 || drift.length >= mostFields) return drift;
  const changes = diffResources(reader.get('revisions', work.revision)?.manifest, next);
  const stays = ({ field, actual }: Drift) =>
    actual !== mask && changes.some((one) => one.field === field && sameJson(one.after, actual));
  return drift.filter((edit) => !stays(edit));
}

/**
 * Changes with a copy's hand edits, also with those that are masked or cut short, and with what is to be written over
 * them. It is keyed, so that nobody can try guesses of a Secret's values against it.
 */
export function fingerprintOfEdits(reader: Reader, work: Work, next?: Resource): string {
  const { drift = [], driftHash } = lastSeen(reader, work) ?? {};
  const values = drift.map(({ field, wanted, actual }) => ({ field, wanted, actual }));
  return createHmac('sha256', requireMember(reader, work.cluster).dataKey)
    .update(stringifyJson({ values, driftHash, next }))
    .digest('hex');
}
