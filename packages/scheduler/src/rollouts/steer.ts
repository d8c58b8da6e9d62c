import { describeKey, Fault, type RolloutPolicy, type RolloutRequest } from '@flotilla/core';
import type { Rollout, Write } from '@flotilla/store';
import type { Context } from '../context.ts';
import { cut, rolledBack, withLatest, withRevision } from './revisions.ts';
import { needsApproval } from './stages.ts';
import { survey } from './survey.ts';

function refusal({ policy, message }: Rollout, what: string): Fault {
  return new Fault('Conflict', `${describeKey(policy)} ${what}. ${message}.`);
}

function approve(context: Context, policy: RolloutPolicy, rollout: Rollout, allStages: boolean): Rollout {
  const { progress, history, phase } = rollout;
  if (allStages && history.at(-1)?.state === 'Progressing')
    return { ...rollout, progress: { ...progress, hurried: true } };
  const stages = survey(context, policy, context.reader.find('staged', 'rollout', rollout.policy));
  const started = stages.findIndex(({ name }) => name === progress.stage);
  const stage = stages.find((one, index) => index >= started && needsApproval(one, progress));
  if (!stage || phase !== 'AwaitingApproval') throw refusal(rollout, 'has no stage that waits for an approval');
  return { ...rollout, progress: { ...progress, approved: [...progress.approved, stage.name] } };
}

/** A revision that failed goes on where it stood, with new deadlines. One that was rolled back starts over. */
function resume(rollout: Rollout): Rollout {
  const state = rollout.history.at(-1)?.state;
  if (state !== 'Failed' && state !== 'RolledBack') return { ...rollout, paused: undefined };
  return {
    ...withLatest(rollout, { state: 'Progressing', message: undefined, undone: undefined, endedAt: undefined }),
    paused: undefined,
    positions: rollout.positions.map((position) => ({ ...position, waitedMs: 0 })),
    progress: state === 'Failed' ? rollout.progress : { approved: [] },
  };
}

/** An unfinished revision goes back to the last good one. Otherwise that one goes back to the good one before it. */
function undo({ reader, now }: Context, rollout: Rollout, toRevision: number | undefined): Rollout {
  const latest = rollout.history.at(-1);
  // Whoever undoes a failure that the hub has taken back already has what they want.
  if (toRevision === undefined && latest?.state === 'RolledBack' && !latest.undone) return rollout;
  const isUnfinished = latest?.state === 'Progressing' || latest?.state === 'Failed';
  const good = rollout.history.filter(
    ({ state, number }) => state === 'Complete' && (isUnfinished || number !== rollout.good),
  );
  const target = toRevision === undefined ? good.at(-1) : good.find(({ number }) => number === toRevision);
  const message = 'it was undone by hand';
  const ranBefore = reader.find('staged', 'rollout', rollout.policy).some(({ before }) => before);
  if (isUnfinished && rollout.good === undefined && toRevision === undefined && ranBefore)
    return withLatest(rolledBack(rollout, message, now), { undone: true });
  if (!target) {
    const others = good.length > 0 ? `; it can go back to ${good.map(({ number }) => number).join(', ')}` : '';
    throw refusal(
      rollout,
      `has no good revision ${toRevision === undefined ? '' : `${toRevision} `}to go back to${others}`,
    );
  }
  const skipped = rollout.history.filter(({ state, number }) => state === 'Complete' && number > target.number);
  const marked = skipped.reduce(
    (next, { number }) => withRevision(next, number, { state: 'RolledBack', message }),
    rollout,
  );
  const ended = latest?.state === 'RolledBack' ? marked : rolledBack(marked, message, now);
  return { ...withLatest(ended, { undone: true }), good: target.number };
}

/** What an operator's order makes of a rollout. Changes that are still settling count as a revision for it. */
export function steer(context: Context, policy: RolloutPolicy, stored: Rollout, request: RolloutRequest): Write[] {
  const pending = context.reader.find('staged', 'rollout', stored.policy).filter((staged) => staged.pending);
  const takesPending = request.action === 'undo' || (request.action === 'approve' && request.allStages);
  const { rollout, writes } =
    takesPending && pending.length > 0 ? cut(stored, pending, context.now) : { rollout: stored, writes: [] };
  const steered = () => {
    if (request.action === 'approve') return approve(context, policy, rollout, request.allStages === true);
    if (request.action === 'undo') return undo(context, rollout, request.toRevision);
    return request.action === 'pause' ? { ...rollout, paused: true } : resume(rollout);
  };
  return [...writes, { table: 'rollouts', put: steered() }];
}
