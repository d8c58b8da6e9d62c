import { sameJson, type ObjectKey } from '@flotilla/core';
import type { PendingSnapshot, Placement, Requirement, DesiredState, Staged } from '@flotilla/store';
import type { Context } from '../context.ts';
import { withinFleet } from '../binding/claimed.ts';
import { place } from '../binding/place.ts';
import { type Subject } from '../binding/subject.ts';
import { Intents, type Intent } from '../intent/intent.ts';
import { watchesOf } from '../binding/watches.ts';
import { workloadOf } from '../workloads/workload.ts';
import {
  cameWhole,
  changedClusters,
  clustersOnTrial,
  editionAt,
  hasLostPolicy,
  isChangedSinceGood,
  isWrittenAlike,
  oldestRevision,
} from './snapshots.ts';

/** A template as it is now. */
export interface Present extends Omit<Subject, 'body' | 'workload'> {
  desired: DesiredState;
  intents: Intents;
  required: readonly Requirement[];
  /** Its placements for the applications that share it, and that its rollout does not stage. */
  sharers: readonly Placement[];
}

export type Recorded = Omit<Staged, 'waitReasons' | 'lostCopies' | 'watches'>;

/**
 * An earlier source follows the fleet as the present one does: it reaches a cluster that joins, and it fails over.
 * While the template is orphaned, it stays on the clusters that it had.
 */
export function replay(context: Context, present: Omit<Present, 'intents' | 'sharers'>, earlier: DesiredState) {
  const body = earlier.template?.body;
  const subject = body && { ...present, body, workload: workloadOf(context.reader, body) };
  const moves = subject && !hasLostPolicy(present.desired.placements);
  const placements = earlier.placements
    ?.map((placement) => withinFleet(context.fleet, placement))
    .map((last) => (moves && last.orphanedAt === undefined ? place(context, subject, last, true).placement : last));
  const desired = { ...earlier, placements };
  return {
    desired,
    intents: new Intents(context, desired, { workload: subject?.workload, required: present.required }),
    watches: subject ? watchesOf(subject, placements ?? [], true) : [],
  };
}

/** With no copies, to have no placement is to be wanted nowhere, which a rollback can go back to. */
function snapshot({ desired, works }: Present): DesiredState {
  const hasUnplacedCopies =
    desired.template && !desired.placements && [...works.values()].some((work) => !work.tombstone);
  return hasUnplacedCopies ? desired : { ...desired, placements: desired.placements ?? [] };
}

function pendingOf(
  { reader, now }: Context,
  present: Present,
  observedVersion: number,
  last?: PendingSnapshot,
): PendingSnapshot {
  const desired = snapshot(present);
  const since = last && (last.since ?? last.at);
  return { desired, at: now, since, atomic: cameWhole(reader, present.key, desired, observedVersion) };
}

/** A policy claims it and no cluster fits. Nothing can show that it works, so it must not pass for good unseen. */
function awaitsClusters({ desired, works, intents }: Present): boolean {
  return Boolean(desired.template && desired.placements?.length) && works.size === 0 && intents.clusters().length === 0;
}

/**
 * A template that its clusters have already needs no revision. Nor does a dependency that only the clusters which are
 * trying a revision lack, since it goes where its workloads do. Of any other, what the clusters have is remembered.
 */
function begun(context: Context, rollout: ObjectKey, present: Present): Recorded {
  const { reader } = context;
  const { key, desired, works, intents } = present;
  const row = { template: key, rollout, observedVersion: reader.version };
  const state = reader.get('rollouts', rollout);
  const followers = desired.placements?.length ? undefined : clustersOnTrial(state);
  const isThere = [...intents.clusters(), ...works.keys()].every((cluster) => {
    const work = works.get(cluster);
    const intent = intents.on(cluster, work);
    if (intent?.action !== 'write') return intent?.action !== 'remove' && intent?.hold.kind !== 'OverrideFailed';
    if (!work) return followers?.has(cluster) ?? false;
    return sameJson(intent.content.manifest, reader.get('manifests', work.manifestId)?.manifest);
  });
  // One that nobody has just written must not start a revision, which would try failed content again.
  const isNew = !state?.history.length || !reader.get('bindings', key);
  if (isThere && !(isNew && awaitsClusters(present)))
    return { ...row, snapshots: [{ revision: 0, desired: snapshot(present) }] };

  const before = [...works.values()]
    .filter(({ tombstone }) => !tombstone)
    .map(({ cluster, templateUid, manifestId, options, dependencies, share }) => ({
      share,
      cluster,
      templateUid,
      manifestId,
      options,
      dependencies: dependencies && { ...dependencies, former: undefined },
    }));
  return {
    ...row,
    snapshots: [],
    pending: pendingOf(context, present, 0),
    before: before.length > 0 ? before : undefined,
  };
}

/**
 * A template that comes from another rollout with an unfinished change brings along what was last good there. So the
 * change is staged anew, and can be taken back.
 */
function inherited({ reader, fleet }: Context, rollout: ObjectKey, stored: Staged): Recorded | undefined {
  const last = reader.get('rollouts', stored.rollout);
  if (!last || !(stored.pending ?? stored.withdrawn ?? isChangedSinceGood(stored, last))) return undefined;
  const good = editionAt(stored.snapshots, last.good ?? 0);
  const reached = changedClusters(last.clusterRevisions);
  const wasTakenBack = (cluster: string) => last.rolledBackFrom?.[reader.get('members', cluster)?.id ?? ''];
  return {
    template: stored.template,
    rollout,
    snapshots: good ? [{ revision: 0, desired: good.desired }] : [],
    before: good ? undefined : stored.before,
    observedVersion: 0,
    inheritsPause: last.paused,
    inherited: fleet.members.flatMap(({ name }) => (reached.has(name) || wasTakenBack(name) ? name : [])),
  };
}

/** An application that comes to share the template gets whichever content the rollout gives, and makes no revision of it. */
function withSharers(desired: DesiredState, sharers: readonly Placement[]): DesiredState {
  const { template, placements = [] } = desired;
  const added = sharers.filter(({ application }) => !placements.some((one) => one.application === application));
  return template && added.length > 0 ? { ...desired, placements: [...placements, ...added] } : desired;
}

/** The part of an intent that a member would notice. */
function effectOf(intent: Intent | undefined) {
  if (intent?.action === 'write') return intent.content;
  return intent?.action === 'hold' ? intent.hold : intent?.tombstone;
}

function looksPresent(context: Context, present: Present, desired: DesiredState): boolean {
  const { intents, works } = present;
  if (awaitsClusters(present)) return false;
  const earlier = replay(context, present, desired).intents;
  return [...intents.clusters(), ...earlier.clusters(), ...works.keys()].every((cluster) =>
    sameJson(effectOf(earlier.on(cluster, works.get(cluster))), effectOf(intents.on(cluster, works.get(cluster)))),
  );
}

/**
 * A template's editions, with the present taken in. A write makes a new edition only if some cluster would notice, so
 * one that changes nothing restarts nothing. What the fleet does is never a new edition.
 */
export function record(context: Context, rollout: ObjectKey, present: Present): Recorded {
  const { reader } = context;
  const known = reader.get('staged', present.key);
  const stored = known?.rollout === rollout ? known : known && inherited(context, rollout, known);
  if (!stored) return begun(context, rollout, present);

  const desired = snapshot(present);
  const shared = <Kept extends { desired: DesiredState }>(kept: Kept) => ({
    ...kept,
    desired: withSharers(kept.desired, present.sharers),
  });
  const { template, observedVersion, before, inheritsPause } = stored;
  const snapshots = stored.snapshots.map(shared);
  const pending = stored.pending && shared(stored.pending);
  const withdrawn = stored.withdrawn && shared(stored.withdrawn);
  const row = {
    template,
    rollout,
    snapshots,
    pending,
    withdrawn,
    observedVersion,
    before,
    inherited: stored.inherited,
    inheritsPause,
  };
  const isMerelyAbsent = !desired.template && desired.deletions.length === 0;
  if (isMerelyAbsent) return row;
  if (pending && isWrittenAlike(pending.desired, desired)) return { ...row, pending: { ...pending, desired } };
  if (withdrawn && isWrittenAlike(withdrawn.desired, desired))
    return { ...row, pending: undefined, withdrawn: { ...withdrawn, desired } };

  const last = snapshots.at(-1);
  // One that came and went before any revision had it is no change.
  if (!desired.template && !last && !before)
    return { ...row, snapshots: [{ revision: 0, desired }], pending: undefined };
  // Orphans get nothing, so their editions still tell what they have.
  if ((last ?? pending) && hasLostPolicy(desired.placements) && present.required.length === 0) return row;

  const state = reader.get('rollouts', rollout);
  const isWritten = pending !== undefined || !last || !isWrittenAlike(last.desired, desired);
  if (last && !isWritten) return { ...row, snapshots: snapshots.with(-1, { ...last, desired }), withdrawn: undefined };

  const oldest = editionAt(snapshots, oldestRevision(state));
  const kept = snapshots.filter(({ revision }) => revision >= (oldest?.revision ?? 0));
  const next = { ...row, snapshots: kept, before: oldest ? undefined : before, observedVersion: reader.version };
  if (!last || !looksPresent(context, present, last.desired))
    return { ...next, pending: pendingOf(context, present, observedVersion, pending) };
  // It is part of the revision that holds now. An undo to an older one may well notice the difference.
  const revision = Math.max(last.revision, state?.good ?? 0);
  return {
    ...next,
    snapshots: [...kept.filter((one) => one.revision < revision), { revision, desired }],
    pending: undefined,
    withdrawn: undefined,
  };
}
