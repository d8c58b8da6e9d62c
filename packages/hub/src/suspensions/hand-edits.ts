import { createHmac } from 'node:crypto';
import { stringifyJson, type Resource } from '@flotilla/core';
import type { Reader, Work } from '@flotilla/store';
import { requireMember } from '../members/join.ts';
import { readiness } from '../status/readiness.ts';
import { observationOf } from '../status/work-state.ts';

/**
 * Changes with a copy's hand edits, also with those that are masked or cut short, and with what is to be written over
 * them. It is keyed, so that nobody can try guesses of a Secret's values against it.
 */
export function fingerprintOfEdits(reader: Reader, work: Work, next?: Resource): string {
  const { drift = [], ...observed } = observationOf(work, readiness(reader, work.cluster)) ?? {};
  const values = drift.map(({ field, wanted, actual }) => ({ field, wanted, actual }));
  return createHmac('sha256', requireMember(reader, work.cluster).dataKey)
    .update(stringifyJson({ values, all: 'driftHash' in observed ? observed.driftHash : undefined, next }))
    .digest('hex');
}
