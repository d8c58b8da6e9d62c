import { isKind, kinds, merge, sameRecord, someOf } from '@flotilla/core';
import type { Difference, JsonObject, NotKept, Resource } from '@flotilla/core';
import { workGenerationOf, type WriteFeedback } from '@flotilla/store';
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

/** These could take a field only by running again. */
const runsOnce = [kinds.job, { group: '', kind: 'Pod' }];

const fieldsOf = (dropped: readonly Dropped[]) => dropped.map(({ field }) => field);
const asDropped = (field: string): NotKept => ({ field, how: 'Dropped' });

/** A write that went through. */
interface Written {
  desired: Resource;
  /** The manifests that had been applied before it. */
  before: readonly JsonObject[];
  live: JsonObject;
  /** Where `live` differs from `desired`. */
  accepted: readonly Difference[];
}

/** Nearly every write is taken as it is, and then nothing is stored. */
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

/** A create sends the fields that a policy ignores too, and it does not matter what becomes of those. */
async function droppedFrom(context: ApplyContext, { desired, live, accepted }: Written): Promise<Dropped[]> {
  const { work, strategy, kind, schema } = context;
  const dropped = droppedAmong(accepted, kind, schema);
  if (dropped.length === 0 || !work.options.ignoreDifferences) return dropped;
  const sides = { desired, live, schema };
  const unignored = withLiveValues(sides, await pathsIgnoredBy(work.options, sides));
  const { differences } = merge({
    ...sides,
    desired: unignored,
    earlier: [],
    accepted: [],
    inferKeys: strategy.inferKeys,
  });
  return droppedAmong(differences, kind, schema);
}

/** Records what the member warned of in its reply to a write, and what it did not keep of it. */
export async function recordFeedback(context: ApplyContext, written: Written): Promise<void> {
  const { step, work, strategy, kind } = context;
  const dropped = await droppedFrom(context, written);
  // A cluster's owner may have admission remove a field, and under CreateOnly the manifest is only a seed.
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
 * Brings the fields that were not kept up to date with the template and the object. Gives the comparison that sends the
 * dropped ones again, if that can help: the Work has a new generation, as after a retry, or an API server has restarted.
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
  // Without `sent`, nobody has asked yet whether admission removed them.
  const { sent } = feedback;
  const lost = hidden.filter((field) => missing.includes(field));
  const versions = { desired: comparison.desired, before: [], live: input.live };
  const kept = strategy.maintains === 'manifest' ? stillSet(context, versions) : [];
  saveFeedback(step, { ...feedback, notKept: [...(sent ? lost.map(asDropped) : []), ...kept] });

  if (lost.length === 0 || work.options.suspended || runsOnce.some((one) => isKind(kind, one))) return undefined;
  const canHelp =
    sent?.workGeneration !== workGenerationOf(work) ||
    !sameRecord(sent.servers, await apiServersOf(step.member, sent.servers));
  return canHelp ? comparison : undefined;
}

/** A Service stays headless without a word from the member. Under Recreate, that counts as an immutable change. */
export function silentRefusal({ step, work }: ApplyContext): MemberError | undefined {
  const { onImmutableChange, suspended } = work.options;
  const { notKept = [] } = step.attempts.record.feedback ?? {};
  const stuck = notKept.find(({ field, how }) => how === 'StillSet' && field === 'spec.clusterIP');
  if (!stuck || onImmutableChange !== 'Recreate' || suspended) return undefined;
  const causes = [{ field: stuck.field, message: 'may not change once set' }];
  return new MemberError(`${stuck.field} may not change once set`, 422, { body: { details: { causes } } });
}
