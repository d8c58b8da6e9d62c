import { createHmac } from 'node:crypto';
import { mask, sameJson, stringifyJson, valueAtField, type Drift, type Resource } from '@flotilla/core';
import { currentReport } from '@flotilla/scheduler';
import type { Reader, Work } from '@flotilla/store';
import { requireMember } from '../../clusters/join.ts';

/** An agent reports no more fields of one object than this. */
const maxReportedFields = 20;

/** Whether the edit gave the field the value that `content` has. A masked value cannot be compared. */
function agrees({ field, actual }: Drift, applied: Resource | undefined, content: Resource | undefined): boolean {
  if (!content || actual === mask) return false;
  const wanted = valueAtField(content, field);
  return actual === undefined
    ? wanted === undefined && valueAtField(applied, field) !== undefined
    : sameJson(wanted, actual);
}

/**
 * The hand edits that a resume undoes on one copy. The last report is used even if it is of an earlier generation or its
 * cluster is down, because the hub has written nothing there since.
 * @param after The state after the resume, in which the Work is `next`.
 */
export function editsUndoneByResume(before: Reader, work: Work, after: Reader, next: Work): Drift[] {
  const isRewritten = next.manifestId !== work.manifestId || work.report?.state !== 'Applied';
  if (next.tombstone || (next.options.drift === 'Report' && !isRewritten)) return [];
  // The agent's `awaited` flag is more exact than `agrees`, but only counts if it is about the content that waits now.
  const isReportCurrent =
    !isRewritten && currentReport(work) !== undefined && next.awaitedManifestId === work.awaitedManifestId;
  const drift = work.report?.observed?.drift?.filter(({ awaited }) => !(awaited && isReportCurrent)) ?? [];
  // The report may be cut short, and unreported edits may be lost even if all the reported ones stay.
  if (drift.length >= maxReportedFields) return drift;
  // An edit stays if it matches what the resume writes or, if it writes nothing, what waits for its rollout stage.
  const contentId = isRewritten || isReportCurrent ? next.manifestId : (next.awaitedManifestId ?? next.manifestId);
  const content = after.get('manifests', contentId);
  const applied = before.get('manifests', work.manifestId);
  return drift.filter((edit) => !agrees(edit, applied?.manifest, content?.manifest));
}

/**
 * A hash of a copy's hand edits, including masked and truncated ones, and of the manifest that would overwrite them.
 * The hash is keyed, so that nobody can test guesses of a Secret's values against it.
 */
export function fingerprintOfEdits(reader: Reader, work: Work, next?: Resource): string {
  const { drift = [], driftHash } = work.report?.observed ?? {};
  const values = drift.map(({ field, wanted, actual }) => ({ field, wanted, actual }));
  return createHmac('sha256', requireMember(reader, work.cluster).dataKey)
    .update(stringifyJson({ values, driftHash, next }))
    .digest('hex');
}
