import { sameJson, type ObjectKey } from '@flotilla/core';
import type { PendingEdition, Placement, Requirement, Source, Staged } from '@flotilla/store';
import type { Context } from '../context.ts';
import { withinFleet } from '../placement/claimed.ts';
import { place } from '../placement/place.ts';
import { type Subject } from '../placement/subject.ts';
import { Intents, type Intent } from '../release/intent.ts';
import { watchesOf } from '../watches.ts';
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
} from './editions.ts';

/** A template as it is now. */
export interface Present extends Omit<Subject, 'body' | 'workload'> {
  source: Source;
  intents: Intents;
  required: readonly Requirement[];
  /** Its placements for the applications that share it, and that its rollout does not stage. */
  sharers: readonly Placement[];
}

export type Recorded = Omit<Staged, 'holds' | 'losses' | 'watches'>;

/**
 * An earlier source follows the fleet as the present one does: it reaches a cluster that joins, and it fails over.
 * While the template is orphaned, it stays on the clusters that it had.
 */
export function replay(context: Context, present: Omit<Present, 'intents' | 'sharers'>, earlier: Source) {
  const body = earlier.template?.body;
  const subject = body && { ...present, body, workload: workloadOf(context.reader, body) };
  const moves = subject && !hasLostPolicy(present.source.placements);
  const placements = earlier.placements
    ?.map((placement) => withinFleet(context.fleet, placement))
    .map((last) => (moves && last.orphanedAt === undefined ? place(context, subject, last, true).placement : last));
  const source = { ...earlier, placements };
  return {
    source,
    intents: new Intents(context, source, { workload: subject?.workload, required: present.required }),
    watches: subject ? watchesOf(subject, placements ?? [], true) : [],
  };
}

/** With no copies, to have no placement is to be wanted nowhere, which a rollback can go back to. */
function snapshot({ source, works }: Present): Source {
  const hasUnplacedCopies =
    source.template && !source.placements && [...works.values()].some((work) => !work.tombstone);
  return hasUnplacedCopies ? source : { ...source, placements: source.placements ?? [] };
}

function pendingOf({ reader, now }: Context, present: Present, seen: number, last?: PendingEdition): PendingEdition {
  const source = snapshot(present);
  const since = last && (last.since ?? last.at);
  return { source, at: now, since, whole: cameWhole(reader, present.key, source, seen) };
}

/** A policy claims it and no cluster fits. Nothing can show that it works, so it must not pass for good unseen. */
function awaitsClusters({ source, works, intents }: Present): boolean {
  return Boolean(source.template && source.placements?.length) && works.size === 0 && intents.clusters().length === 0;
}

/**
 * A template that its clusters have already needs no revision. Nor does a dependency that only the clusters which are
 * trying a revision lack, since it goes where its workloads do. Of any other, what the clusters have is remembered.
 */
function begun(context: Context, rollout: ObjectKey, present: Present): Recorded {
  const { reader } = context;
  const { key, source, works, intents } = present;
  const row = { template: key, rollout, seen: reader.version };
  const state = reader.get('rollouts', rollout);
  const followers = source.placements?.length ? undefined : clustersOnTrial(state);
  const isThere = [...intents.clusters(), ...works.keys()].every((cluster) => {
    const work = works.get(cluster);
    const intent = intents.on(cluster, work);
    if (intent?.action !== 'write') return intent?.action !== 'remove' && intent?.hold.kind !== 'OverrideFailed';
    if (!work) return followers?.has(cluster) ?? false;
    return sameJson(intent.content.manifest, reader.get('revisions', work.revision)?.manifest);
  });
  // One that nobody has just written must not start a revision, which would try failed content again.
  const isNew = !state?.history.length || !reader.get('bindings', key);
  if (isThere && !(isNew && awaitsClusters(present)))
    return { ...row, editions: [{ revision: 0, source: snapshot(present) }] };

  const before = [...works.values()]
    .filter(({ tombstone }) => !tombstone)
    .map(({ cluster, templateUid, revision, options, dependencies, share }) => ({
      share,
      cluster,
      templateUid,
      revision,
      options,
      dependencies: dependencies && { ...dependencies, former: undefined },
    }));
  return {
    ...row,
    editions: [],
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
  const good = editionAt(stored.editions, last.good ?? 0);
  const reached = changedClusters(last.positions);
  const wasTakenBack = (cluster: string) => last.takenBackFrom?.[reader.get('members', cluster)?.id ?? ''];
  return {
    template: stored.template,
    rollout,
    editions: good ? [{ revision: 0, source: good.source }] : [],
    before: good ? undefined : stored.before,
    seen: 0,
    inheritsPause: last.paused,
    inherited: fleet.members.flatMap(({ name }) => (reached.has(name) || wasTakenBack(name) ? name : [])),
  };
}

/** An application that comes to share the template gets whichever content the rollout gives, and makes no revision of it. */
function withSharers(source: Source, sharers: readonly Placement[]): Source {
  const { template, placements = [] } = source;
  const added = sharers.filter(({ application }) => !placements.some((one) => one.application === application));
  return template && added.length > 0 ? { ...source, placements: [...placements, ...added] } : source;
}

/** The part of an intent that a member would notice. */
function effectOf(intent: Intent | undefined) {
  if (intent?.action === 'write') return intent.content;
  return intent?.action === 'hold' ? intent.hold : intent?.tombstone;
}

function looksPresent(context: Context, present: Present, source: Source): boolean {
  const { intents, works } = present;
  if (awaitsClusters(present)) return false;
  const earlier = replay(context, present, source).intents;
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

  const source = snapshot(present);
  const shared = <Kept extends { source: Source }>(kept: Kept) => ({
    ...kept,
    source: withSharers(kept.source, present.sharers),
  });
  const { template, seen, before, inheritsPause } = stored;
  const editions = stored.editions.map(shared);
  const pending = stored.pending && shared(stored.pending);
  const withdrawn = stored.withdrawn && shared(stored.withdrawn);
  const row = {
    template,
    rollout,
    editions,
    pending,
    withdrawn,
    seen,
    before,
    inherited: stored.inherited,
    inheritsPause,
  };
  const isMerelyAbsent = !source.template && source.deletions.length === 0;
  if (isMerelyAbsent) return row;
  if (pending && isWrittenAlike(pending.source, source)) return { ...row, pending: { ...pending, source } };
  if (withdrawn && isWrittenAlike(withdrawn.source, source))
    return { ...row, pending: undefined, withdrawn: { ...withdrawn, source } };

  const last = editions.at(-1);
  // One that came and went before any revision had it is no change.
  if (!source.template && !last && !before) return { ...row, editions: [{ revision: 0, source }], pending: undefined };
  // Orphans get nothing, so their editions still tell what they have.
  if ((last ?? pending) && hasLostPolicy(source.placements) && present.required.length === 0) return row;

  const state = reader.get('rollouts', rollout);
  const isWritten = pending !== undefined || !last || !isWrittenAlike(last.source, source);
  if (last && !isWritten) return { ...row, editions: editions.with(-1, { ...last, source }), withdrawn: undefined };

  const oldest = editionAt(editions, oldestRevision(state));
  const kept = editions.filter(({ revision }) => revision >= (oldest?.revision ?? 0));
  const next = { ...row, editions: kept, before: oldest ? undefined : before, seen: reader.version };
  if (!last || !looksPresent(context, present, last.source))
    return { ...next, pending: pendingOf(context, present, seen, pending) };
  // It is part of the revision that holds now. An undo to an older one may well notice the difference.
  const revision = Math.max(last.revision, state?.good ?? 0);
  return {
    ...next,
    editions: [...kept.filter((one) => one.revision < revision), { revision, source }],
    pending: undefined,
    withdrawn: undefined,
  };
}
