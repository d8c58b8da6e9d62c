import { describeKey, Fault, type RolloutRequest } from '@flotilla/core';
import type { Reader, Rollout, Staged, Write } from '@flotilla/store';
import type { Context } from '../context.ts';
import { cut } from './cut.ts';
import { canGoBack, nextAttempt, revertClusters, rolledBack, withLatest, withRevision } from './revisions.ts';

type Action = Exclude<RolloutRequest, { action: 'status' }>;

const byHand = 'it was undone by hand';

function refusal({ policy, message }: Rollout, what: string): Fault {
  return new Fault('Conflict', `${describeKey(policy)} ${what}. ${message}.`);
}

/** An action applies only to the revision and state that the user saw. Throws a Conflict if those have changed. */
function requireAsShown(rollout: Rollout, request: Action, isPending: boolean): void {
  if (request.action === 'pause') return;
  const latest = rollout.history.at(-1);
  const { revision, state } = request;
  if (revision !== undefined && revision !== latest?.number)
    throw refusal(rollout, `is at revision ${latest?.number ?? 0}, not ${revision}, so nothing was done`);
  if (revision !== undefined && isPending)
    throw refusal(rollout, `has changes that came after revision ${revision}, so nothing was done`);
  if (state !== undefined && state !== latest?.state)
    throw refusal(rollout, `has a revision that is ${latest?.state} now, not ${state}, so nothing was done`);
  if (request.action === 'resume' && request.paused !== undefined && request.paused !== (rollout.paused ?? false))
    throw refusal(rollout, `is ${rollout.paused ? 'paused now' : 'not paused any more'}, so nothing was done`);
}

function approve(rollout: Rollout, { stage, allStages }: Action & { action: 'approve' }): Rollout {
  const { progress, history, phase, awaitedStage } = rollout;
  const waiting = phase === 'AwaitingApproval' ? awaitedStage : undefined;
  if (stage !== undefined && stage !== waiting)
    throw refusal(rollout, `does not wait for an approval of stage ${stage}, so nothing was approved`);
  if (allStages && history.at(-1)?.state === 'Progressing')
    return { ...rollout, progress: { ...progress, expedited: true } };
  if (waiting === undefined) throw refusal(rollout, 'has no stage that waits for an approval');
  return { ...rollout, progress: { ...progress, approved: [...progress.approved, waiting] } };
}

/**
 * Lifts a pause, if there is one. Otherwise a failed revision continues with new deadlines, a rolled-back revision
 * starts over, and a blocked revision forgets its lost copies.
 */
function resume(rollout: Rollout): Rollout {
  const state = rollout.history.at(-1)?.state;
  if (rollout.paused) return { ...rollout, paused: undefined };
  if (state !== 'Failed' && state !== 'RolledBack') return rollout.phase === 'Blocked' ? nextAttempt(rollout) : rollout;
  const again = { state: 'Progressing', message: undefined, undone: undefined, endedAt: undefined } as const;
  return {
    ...withLatest(nextAttempt(rollout), { ...again, base: rollout.good ?? 0 }),
    clusterRevisions: rollout.clusterRevisions.map((entry) => ({ ...entry, waitedMs: 0 })),
    progress: state === 'Failed' ? rollout.progress : { approved: [] },
  };
}

export function isUnfinished({ history }: Rollout): boolean {
  return history.at(-1)?.state === 'Progressing' || history.at(-1)?.state === 'Failed';
}

/** The good revisions that an undo can return to, oldest first. */
function undoTargets(rollout: Rollout): number[] {
  return rollout.history
    .filter(({ state, number }) => state === 'Complete' && (isUnfinished(rollout) || number !== rollout.good))
    .map(({ number }) => number);
}

/**
 * Where a plain undo goes: from an unfinished revision to the last good one, and from that to the good one before. 0
 * means what ran before the first revision. Undefined if the hub has already rolled back a failure.
 */
export function undoTarget(reader: Reader, rollout: Rollout): number | undefined {
  const latest = rollout.history.at(-1);
  if (latest?.state === 'RolledBack' && !latest.undone) return undefined;
  if (!isUnfinished(rollout) || rollout.good !== undefined) return undoTargets(rollout).at(-1);
  const ranBefore = ({ before, snapshots, pending }: Staged) =>
    before !== undefined || (snapshots[0]?.revision === 0 && (snapshots.length > 1 || pending !== undefined));
  const hasChanged = canGoBack(rollout) && latest?.number !== 1;
  return hasChanged || reader.find('staged', 'rollout', rollout.policy).some(ranBefore) ? 0 : undefined;
}

function undo(context: Context, rollout: Rollout, request: Action & { action: 'undo' }): Rollout {
  const { toRevision, revision, state } = request;
  const latest = rollout.history.at(-1);
  if (toRevision === undefined && latest?.state === 'RolledBack') {
    // The hub has already rolled this failure back, so the undo has nothing to do.
    if (!latest.undone) return rollout;
    if (revision !== undefined && state === undefined)
      throw refusal(rollout, `has had revision ${revision} undone already, so nothing was done`);
  }
  const targets = undoTargets(rollout);
  const target = toRevision === undefined ? undoTarget(context.reader, rollout) : targets.find((n) => n === toRevision);
  if (target === undefined) {
    const others = targets.length > 0 ? `; it can go back to ${targets.join(', ')}` : '';
    const which = toRevision === undefined ? '' : `${toRevision} `;
    throw refusal(rollout, `has no good revision ${which}to go back to${others}`);
  }

  const message = latest?.state === 'Failed' ? `${latest.message}; then ${byHand}` : byHand;
  const everyone = context.fleet.members.map(({ name }) => name);
  const marked = targets
    .concat(rollout.good ?? [])
    .filter((number) => number > target)
    .reduce(
      (next, number) => withRevision(next, number, { state: 'RolledBack', message: byHand }),
      revertClusters(context, rollout, everyone),
    );
  const ended = latest?.state === 'RolledBack' ? marked : rolledBack(context, marked, message);
  return { ...withLatest(ended, { undone: true }), good: target || undefined };
}

/**
 * The writes of the revision that an action cuts first, if any. An undo, or an approval of all stages, cuts the changes
 * that are still settling. A resume of a complete rollout cuts the changes that were withdrawn.
 */
export function cutForAction(context: Context, rollout: Rollout, request: Action): Write[] {
  const templates = context.reader.find('staged', 'rollout', rollout.policy);
  const isPending = templates.some(({ pending }) => pending);
  requireAsShown(rollout, request, isPending);
  const settles = isPending && (request.action === 'undo' || (request.action === 'approve' && request.allStages));
  const retries =
    request.action === 'resume' && rollout.phase === 'Complete' && templates.some(({ withdrawn }) => withdrawn);
  if (!settles && !retries) return [];
  const { rollout: put, writes } = cut(context, rollout, templates, retries);
  return [...writes, { table: 'rollouts', put }];
}

/** The rollout after an operator's action. The writes of `cutForAction` must be made first. */
export function applyAction(context: Context, rollout: Rollout, request: Action): Rollout {
  if (request.action === 'approve') return approve(rollout, request);
  if (request.action === 'undo') return undo(context, rollout, request);
  return request.action === 'pause' ? { ...rollout, paused: true } : resume(rollout);
}
