import { createHmac } from 'node:crypto';
import { mask, sameJson, stringifyJson, valueAtField, type Drift, type Resource } from '@flotilla/core';
import { currentReport } from '@flotilla/scheduler';
import type { Reader, Work } from '@flotilla/store';
import { requireMember } from '../../clusters/join.ts';

/** An agent reports no more fields of one object than this. */
const maxReportedFields = 20;

/** Whether the edit has made the field what `content` says of it. A masked value cannot be compared. */
function agrees({ field, actual }: Drift, applied: Resource | undefined, content: Resource | undefined): boolean {
  if (!content || actual === mask) return false;
  const wanted = valueAtField(content, field);
  return actual === undefined
    ? wanted === undefined && valueAtField(applied, field) !== undefined
    : sameJson(wanted, actual);
}

/**
 * The hand edits that a resume undoes on one copy. It goes by the last report, also if that is of an earlier generation
 * or its cluster is down, since nothing has been written there since.
 * @param after The state once it is resumed, in which the Work is `next`.
 */
export function editsUndoneByResume(before: Reader, work: Work, after: Reader, next: Work): Drift[] {
  const isRewritten = next.manifestId !== work.manifestId || work.report?.state !== 'Applied';
  if (next.tombstone || (next.options.drift === 'Report' && !isRewritten)) return [];
  // The agent's own verdict is the more exact, but it may be on other content than waits now.
  const isReportCurrent =
    !isRewritten && currentReport(work) !== undefined && next.awaitedManifestId === work.awaitedManifestId;
  const drift = work.report?.observed?.drift?.filter(({ awaited }) => !(awaited && isReportCurrent)) ?? [];
  // The fields that are not reported may be lost even if all of these stay.
  if (drift.length >= maxReportedFields) return drift;
  // An edit stays if it agrees with what is written now or, if nothing is, with what waits for its rollout stage.
  const content = after.get(
    'manifests',
    isRewritten || isReportCurrent ? next.manifestId : (next.awaitedManifestId ?? next.manifestId),
  );
  const applied = before.get('manifests', work.manifestId);
  return drift.filter((edit) => !agrees(edit, applied?.manifest, content?.manifest));
}

/**
 * Changes with a copy's hand edits, also with those that are masked or cut short, and with what is to be written over
 * them. It is keyed, so that nobody can try guesses of a Secret's values against it.
 */
export function fingerprintOfEdits(reader: Reader, work: Work, next?: Resource): string {
  const { drift = [], driftHash } = work.report?.observed ?? {};
  const values = drift.map(({ field, wanted, actual }) => ({ field, wanted, actual }));
  return createHmac('sha256', requireMember(reader, work.cluster).dataKey)
    .update(stringifyJson({ values, driftHash, next }))
    .digest('hex');
}
