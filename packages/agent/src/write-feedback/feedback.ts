import { merge, sameRecord, someOf } from '@flotilla/core';
import type { Difference, JsonObject, NotKept, Resource } from '@flotilla/core';
import { workGenerationOf, type WriteFeedback } from '@flotilla/store';
import { runsOnce } from '../health/stale-status.ts';
import { pathsIgnoredBy, withLiveValues } from '../ignoring/rules.ts';
import { MemberError } from '../member/connection.ts';
import { compare, type ComparisonInput } from '../strategies/compare.ts';
import type { Comparison } from '../strategies/strategy.ts';
import type { ApplyContext, Step } from '../writing/step.ts';
import { mayBeMutated } from './admission.ts';
import { apiServersOf } from './api-servers.ts';
import { carriedOver } from './carried-over.ts';
import { droppedAmong, type Dropped } from './dropped.ts';
import { readWarnings } from './warnings.ts';

const fieldsOf = (dropped: readonly Dropped[]) => dropped.map(({ field }) => field);
const asDropped = (field: string): NotKept => ({ field, how: 'Dropped' });

interface Written {
  desired: Resource;
  /** The manifests that were applied before this write. */
  before: readonly JsonObject[];
  live: JsonObject;
  /** Where `live` differs from `desired`. */
  accepted: readonly Difference[];
}

/** Nearly every write has no feedback, and then the record gets none. */
function saveFeedback({ attempts }: Step, { warnings, notKept, warnedOnly, sent }: WriteFeedback): void {
  const feedback = {
    warnings: warnings?.length ? warnings : undefined,
    notKept: notKept?.length ? notKept : undefined,
    warnedOnly: warnedOnly?.length ? warnedOnly : undefined,
    sent,
  };
  attempts.record = { ...attempts.record, feedback: Object.values(feedback).some(Boolean) ? feedback : undefined };
}

function stillSet({ step, kind }: ApplyContext, versions: Omit<Written, 'accepted'>): NotKept[] {
  const known = step.attempts.record.feedback?.notKept?.map(({ field }) => field) ?? [];
  return carriedOver(kind, versions, known).map((field) => ({ field, how: 'StillSet' }));
}

/** A create also sends the fields that a policy ignores. Whether the member drops those does not matter. */
async function droppedFrom(context: ApplyContext, { desired, live, accepted }: Written): Promise<Dropped[]> {
  const { work, strategy, kind, schema } = context;
  const dropped = droppedAmong(accepted, kind, schema);
  if (dropped.length === 0 || !work.options.ignoreDifferences) return dropped;
  const sides = { desired, live, schema };
  const unignored = withLiveValues(sides, await pathsIgnoredBy(work.options, sides));
  const { differences } = merge({ ...sides, desired: unignored, inferKeys: strategy.inferKeys });
  return droppedAmong(differences, kind, schema);
}

/** Records the member's feedback on a write: the warnings in its reply, and the fields that it did not keep. */
export async function recordFeedback(context: ApplyContext, written: Written): Promise<void> {
  const { step, work, strategy, kind } = context;
  const dropped = await droppedFrom(context, written);
  // Only warn if admission may have removed the field on purpose, or if the strategy is CreateOnly.
  const isCreateOnly = strategy.maintains !== 'manifest';
  const isMutated = dropped.some(({ isGated }) => !isGated) && (await mayBeMutated(step.member, kind, written.live));
  const warnedOnly = fieldsOf(dropped.filter(({ isGated }) => isCreateOnly || (isMutated && !isGated)));
  const lost = fieldsOf(dropped).filter((field) => !warnedOnly.includes(field));

  const versions = [written.desired, step.live, written.live].map((one) => ({ ...written.desired, data: one?.data }));
  const warnings = readWarnings(step.attempts.warnings, versions);
  if (warnedOnly.length > 0)
    warnings.push(
      `The cluster did not keep ${someOf(warnedOnly)}${isCreateOnly ? '' : ', most likely because of its admission'}`,
    );
  const known = step.attempts.record.feedback?.sent?.servers;
  saveFeedback(step, {
    warnings,
    notKept: [...lost.map(asDropped), ...(isCreateOnly ? [] : stillSet(context, written))],
    warnedOnly,
    sent: dropped[0] && { workGeneration: workGenerationOf(work), servers: await apiServersOf(step.member, known) },
  });
}

/**
 * Updates the list of fields that were not kept. Returns a comparison that resends the dropped fields if that can help:
 * the Work has a new generation (as after a retry), or an API server has restarted. Otherwise returns undefined.
 */
export async function reviewFeedback(context: ApplyContext, input: ComparisonInput): Promise<Comparison | undefined> {
  const { step, work, strategy, kind, schema } = context;
  const { feedback = {} } = step.attempts.record;
  const hidden = fieldsOf(droppedAmong(input.accepted, kind, schema)).filter(
    (field) => !feedback.warnedOnly?.includes(field),
  );
  if (hidden.length === 0 && !feedback.notKept) return undefined;

  const accepted = input.accepted.filter((difference) => droppedAmong([difference], kind, schema).length === 0);
  const comparison = compare(strategy, { ...input, accepted });
  const missing = fieldsOf(droppedAmong(comparison.differences, kind, schema));
  // Without `sent`, it has not been checked yet whether admission removed the fields.
  const { sent } = feedback;
  const lost = hidden.filter((field) => missing.includes(field));
  const versions = { desired: comparison.desired, before: [], live: input.live };
  const kept = strategy.maintains === 'manifest' ? stillSet(context, versions) : [];
  saveFeedback(step, { ...feedback, notKept: [...(sent ? lost.map(asDropped) : []), ...kept] });

  if (lost.length === 0 || work.options.suspended || runsOnce(kind)) return undefined;
  const canHelp =
    sent?.workGeneration !== workGenerationOf(work) ||
    !sameRecord(sent.servers, await apiServersOf(step.member, sent.servers));
  return canHelp ? comparison : undefined;
}

/** A member silently keeps a Service headless. Under Recreate, this returns that as an immutable-field error. */
export function silentRefusal({ step, work }: ApplyContext): MemberError | undefined {
  const { onImmutableChange, suspended } = work.options;
  const { notKept = [] } = step.attempts.record.feedback ?? {};
  const stuck = notKept.find(({ field, how }) => how === 'StillSet' && field === 'spec.clusterIP');
  if (!stuck || onImmutableChange !== 'Recreate' || suspended) return undefined;
  const causes = [{ field: stuck.field, message: 'may not change once set' }];
  return new MemberError(`${stuck.field} may not change once set`, 422, { body: { details: { causes } } });
}
