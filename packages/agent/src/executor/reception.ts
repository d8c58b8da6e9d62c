import { merge, sameJson, someOf } from '@flotilla/core';
import type { Difference, JsonObject, KindInfo, NotKept, Resource, Schema } from '@flotilla/core';
import { stampOf, type Reception, type ReleasedWork } from '@flotilla/store';
import { pathsIgnoredBy, withLiveValues } from '../ignoring/rules.ts';
import { MemberError } from '../member/connection.ts';
import { mayBeMutated } from '../reception/admission.ts';
import { carriedOver } from '../reception/carried-over.ts';
import { droppedAmong, type Dropped } from '../reception/dropped.ts';
import { apiServersOf } from '../reception/servers.ts';
import { readWarnings } from '../reception/warnings.ts';
import { compare, type Facts } from '../strategies/compare.ts';
import type { Comparison, Strategy } from '../strategies/strategy.ts';
import type { Step } from './step.ts';

const mostFields = 20;

/** One Work on one member. */
interface Subject {
  step: Step;
  work: ReleasedWork;
  strategy: Strategy;
  kind: KindInfo;
  schema: Schema;
}

/** A write that went through. */
interface Written {
  desired: Resource;
  /** The manifests that had been applied before it. */
  before: readonly JsonObject[];
  live: JsonObject;
  /** Where `live` differs from `desired`. */
  accepted: readonly Difference[];
}

function remember({ attempts }: Step, { warnings, notKept, sent }: Reception): void {
  const reception = {
    warnings: warnings?.length ? warnings : undefined,
    notKept: notKept?.length ? notKept : undefined,
    sent: notKept?.some(({ how }) => how === 'Dropped') ? sent : undefined,
  };
  attempts.record = { ...attempts.record, reception: (reception.warnings ?? reception.notKept) && reception };
}

function stillSet({ step, kind }: Subject, versions: Omit<Written, 'accepted'>): NotKept[] {
  const known = step.attempts.record.reception?.notKept?.map(({ field }) => field) ?? [];
  return carriedOver(kind, versions, known).map((field) => ({ field, how: 'StillSet' }));
}

/** A create sends the fields that a policy ignores too, and it does not matter what becomes of those. */
async function droppedFrom(subject: Subject, { desired, live, accepted }: Written): Promise<Dropped[]> {
  const { work, strategy, kind, schema } = subject;
  const dropped = droppedAmong(accepted, kind, schema);
  if (dropped.length === 0 || !work.options.ignoreDifferences) return dropped;
  const sides = { desired, live, schema };
  const minded = withLiveValues(sides, await pathsIgnoredBy(work.options, sides));
  const { differences } = merge({
    ...sides,
    desired: minded,
    earlier: [],
    accepted: [],
    inferKeys: strategy.inferKeys,
  });
  return droppedAmong(differences, kind, schema);
}

/** Records what the member warned of in its reply to a write, and what it did not keep of it. */
export async function noteReception(subject: Subject, written: Written): Promise<void> {
  const { step, work, strategy, kind } = subject;
  const dropped = await droppedFrom(subject, written);
  // A cluster's owner may have admission remove a field, and under CreateOnly the manifest is only a seed.
  const isSeed = strategy.maintains !== 'manifest';
  const isMutated = dropped.some(({ isGated }) => !isGated) && (await mayBeMutated(step.member, kind, written.live));
  const excused = dropped.filter(({ isGated }) => isSeed || (isMutated && !isGated));
  const lost = dropped.filter((one) => !excused.includes(one)).slice(0, mostFields);

  const versions = [written.desired, step.live, written.live].map((one) => ({ ...written.desired, data: one?.data }));
  const removed = someOf(excused.map(({ field }) => field));
  const known = step.attempts.record.reception?.sent?.servers;
  remember(step, {
    warnings: [
      ...readWarnings(step.attempts.warnings, versions),
      ...(removed
        ? [`The cluster did not keep ${removed}${isSeed ? '' : ', most likely because of its admission'}`]
        : []),
    ],
    notKept: [
      ...lost.map(({ field }) => ({ field, how: 'Dropped' as const })),
      ...(isSeed ? [] : stillSet(subject, written)),
    ],
    sent: lost.length > 0 ? { stamp: stampOf(work), servers: await apiServersOf(step.member, known) } : undefined,
  });
}

/**
 * Forgets the fields that were not kept, where the template or the object has changed so that they no longer matter.
 * Gives the comparison that sends the dropped ones again, if that can help: the Work has a new generation, as after a
 * retry, or an API server has restarted.
 */
export async function reviewReception(subject: Subject, facts: Facts): Promise<Comparison | undefined> {
  const { step, work, strategy, kind, schema } = subject;
  const { reception, jobResult } = step.attempts.record;
  if (!reception?.notKept) return undefined;
  const accepted = facts.accepted.filter((difference) => droppedAmong([difference], kind, schema).length === 0);
  const comparison = compare(strategy, { ...facts, accepted });
  const missing = new Set(droppedAmong(comparison.differences, kind, schema).map(({ field }) => field));
  const dropped = reception.notKept.filter(({ field }) => missing.has(field));
  const versions = { desired: comparison.desired, before: [], live: facts.live };
  remember(step, {
    ...reception,
    notKept: [...dropped, ...(strategy.maintains === 'manifest' ? stillSet(subject, versions) : [])],
  });

  // A Job that has ended could take the field only by running again.
  if (dropped.length === 0 || work.options.suspended || jobResult) return undefined;
  const { sent } = reception;
  const canHelp =
    sent?.stamp !== stampOf(work) || !sameJson(sent.servers, await apiServersOf(step.member, sent.servers));
  return canHelp ? comparison : undefined;
}

/** A Service stays headless without a word from the member. Under Recreate, that counts as an immutable change. */
export function silentRefusal({ step, work }: Subject): MemberError | undefined {
  const { onImmutableChange, suspended } = work.options;
  const { notKept = [] } = step.attempts.record.reception ?? {};
  const stuck = notKept.find(({ field, how }) => how === 'StillSet' && field === 'spec.clusterIP');
  if (!stuck || onImmutableChange !== 'Recreate' || suspended) return undefined;
  const causes = [{ field: stuck.field, message: 'may not change once set' }];
  return new MemberError(`${stuck.field} may not change once set`, 422, { body: { details: { causes } } });
}
