import { describeRef, Fault, someOf, type RolloutRequest, type RolloutStatus } from '@flotilla/core';
import type { Line } from '@flotilla/core/presenting';
import { connect } from '../connection/connect.ts';
import type { ClientFlags } from '../flags.ts';
import { Halt } from '../action-required.ts';
import { goesAhead } from '../input/prompt.ts';
import { parseRolloutName } from '../input/rollout-name.ts';
import { formatLine, sayLines } from '../output/diff.ts';
import { liveDisplay } from '../output/live.ts';
import { complain, report } from '../output/print.ts';
import { approvalLines, describeApproval, revisionLines } from '../output/revisions.ts';
import { describeRollout, historyLines, rolloutFacts, rolloutLines, wayOn } from '../output/rollouts.ts';
import { poll } from '../waiting/poll.ts';
import { courseOf, withWayOn } from '../waiting/blockers.ts';

/** Of all the verbs. Each is given only those that it declares. */
export interface Flags extends ClientFlags {
  namespace?: string;
  watch?: boolean;
  timeout?: number;
  allStages?: boolean;
  toRevision?: number;
  revision?: number;
  stage?: string;
  yes?: boolean;
}

type Unnamed<Request> = Request extends unknown ? Omit<Request, 'name' | 'namespace'> : never;

async function open(words: string[], flags: Flags) {
  const { client, namespace } = await connect(flags);
  const named = parseRolloutName(words, flags.namespace ?? namespace);
  return (order: Unnamed<RolloutRequest>, signal?: AbortSignal) => client.rollout({ ...named, ...order, signal });
}

/** How the revision that is followed has ended, if another has taken its place. */
function endingOf({ history, revision }: RolloutStatus, followed: number | undefined) {
  if (followed === undefined || followed > (revision ?? 0)) return undefined;
  const record = history.find(({ number }) => number === followed) ?? { state: 'Superseded', message: undefined };
  return followed === revision && record.state !== 'Superseded' ? undefined : record;
}

function faultFor(status: RolloutStatus, followed: number | undefined): Fault | undefined {
  const ending = endingOf(status, followed);
  if (ending) {
    const cause = ending.message === undefined ? '' : ` (${ending.message})`;
    const text = `${describeRef(status.policy)}: revision ${followed} did not complete${cause}, and is superseded.`;
    return ending.state === 'Complete' ? undefined : new Fault('Conflict', text);
  }
  const course = courseOf(status);
  if (course === 'done') return undefined;
  if (course === 'approval') return new Halt('approval', withWayOn(status));
  if (course === 'failed') return new Fault('Invalid', withWayOn(status));
  return new Fault('Timeout', `Timed out. ${describeRollout(status)}.`);
}

/** Where it waits for an approval, it also shows what that would let go. */
export async function status(words: string[], flags: Flags): Promise<void> {
  const ask = await open(words, flags);
  const forPeople = flags.output !== 'json';
  const show = async (seen: RolloutStatus) => {
    const awaiting = seen.awaiting && (await ask({ action: 'status', diff: true })).awaiting;
    const isSame = awaiting?.revision === seen.revision && awaiting?.stage === seen.awaitedStage;
    report(flags, isSame ? { ...seen, awaiting } : seen, () => rolloutLines(seen));
    if (forPeople && awaiting && isSame) sayLines([{ sign: ' ', text: '' }, ...approvalLines(awaiting)]);
  };
  // A hub that is away from the start is more likely a wrong address than a restart, so this look is not repeated.
  const first = await ask({ action: 'status' });
  if ((flags.revision ?? 0) > (first.revision ?? 0))
    throw new Fault('NotFound', `${describeRef(first.policy)} has no revision ${flags.revision}.`);
  if (!(flags.watch ?? forPeople)) return show(first);

  // It follows one revision, so that a later one's success cannot pass for that one's.
  const followed = flags.revision ?? (first.phase === 'Settling' ? (first.revision ?? 0) + 1 : first.revision);
  const isOver = (seen: RolloutStatus) =>
    endingOf(seen, followed) !== undefined || (courseOf(seen) !== 'moving' && courseOf(seen) !== 'stalled');
  const display = forPeople ? liveDisplay(rolloutLines, rolloutFacts) : undefined;
  const last = await poll({
    timeout: flags.timeout || Infinity,
    pauseMs: 400,
    silence: 'The hub does not say how far the rollout is.',
    look: async (signal) => (isOver(first) ? first : ask({ action: 'status' }, signal)),
    isOver,
    show: (seen) => display?.show(seen),
  });
  display?.clear();
  await show(last);
  const fault = faultFor(last, followed);
  if (fault) throw fault;
}

export async function history(words: string[], flags: Flags): Promise<void> {
  const ask = await open(words, flags);
  const result = await ask({ action: 'status', diff: true });
  const { policy, lastGood } = result;
  const revisions = result.history.filter(({ number }) => number === (flags.revision ?? number));
  if (flags.revision !== undefined && revisions.length === 0)
    throw new Fault('NotFound', `${describeRef(policy)} has no revision ${flags.revision} in its history.`);
  report(flags, { policy, lastGood, history: revisions }, () => historyLines({ ...result, history: revisions }));
  if (flags.output !== 'json') sayLines(revisionLines(revisions));
}

/** On a terminal, an order that names no revision is shown first. It then names what was shown. */
function asks({ revision, yes }: Flags): boolean {
  return process.stdin.isTTY && revision === undefined && !yes;
}

async function confirm(shown: readonly Line[], question: string): Promise<void> {
  if (shown.length > 0) complain(shown.map(formatLine).join('\n'));
  if (!(await goesAhead(question))) throw new Fault('BadRequest', 'Nothing was done.');
}

function tell(flags: Flags, result: RolloutStatus, deed: string, withAdvice = courseOf(result) !== 'done'): void {
  report(flags, result, () => [
    `${describeRef(result.policy)} ${deed}. ${result.message}`,
    ...(withAdvice ? [wayOn(result)] : []),
  ]);
}

export async function approve(words: string[], flags: Flags): Promise<void> {
  const ask = await open(words, flags);
  const { allStages } = flags;
  let { revision, stage } = flags;
  let clusters: string[] | undefined;
  if (asks(flags)) {
    const seen = await ask({ action: 'status', diff: true });
    revision = seen.revision;
    clusters = allStages ? undefined : seen.awaiting?.clusters;
    stage ??= allStages ? undefined : seen.awaitedStage;
    if (allStages && seen.phase !== 'Settling' && seen.history.at(-1)?.state === 'Progressing')
      await confirm(revisionLines(seen.history.slice(-1)), `This approves revision ${revision} for all stages.`);
    else if (seen.awaiting && seen.awaiting.stage === stage)
      await confirm(approvalLines(seen.awaiting), `This approves ${describeApproval(seen.awaiting)}.`);
    else throw new Fault('Conflict', `Nothing was approved. ${describeRollout(seen)}.`);
  }
  const result = await ask({ action: 'approve', allStages, revision, stage, clusters });
  const { approved } = result;
  if (approved && flags.output !== 'json' && !asks(flags)) sayLines(approvalLines(approved));
  tell(flags, result, `approved${approved ? `: ${describeApproval(approved)}` : ''}`);
}

export async function pause(words: string[], flags: Flags): Promise<void> {
  const ask = await open(words, flags);
  tell(flags, await ask({ action: 'pause' }), 'paused');
}

export async function resume(words: string[], flags: Flags): Promise<void> {
  const ask = await open(words, flags);
  const seen = await ask({ action: 'status', diff: asks(flags) });
  const { paused = false } = seen;
  const latest = seen.history.at(-1);
  const hasFailed = latest?.state === 'Failed' || latest?.state === 'RolledBack';
  const leftOut = latest?.state === 'Complete' ? seen.withdrawn : undefined;
  const retries = !paused && (hasFailed || leftOut !== undefined);
  if (retries && asks(flags) && hasFailed)
    await confirm(revisionLines([latest]), `This tries revision ${latest.number} again, after: ${latest.message}.`);
  if (retries && asks(flags) && leftOut)
    await confirm([], `This tries again what was rolled back of ${someOf(leftOut.map(describeRef), 10)}.`);
  const revision = flags.revision ?? (retries && asks(flags) ? seen.revision : undefined);
  const result = await ask({ action: 'resume', revision, paused, state: paused ? undefined : latest?.state });
  tell(flags, result, retries ? `resumed: revision ${result.revision} is tried again` : 'resumed');
}

/** Shows where an undo goes, and gives the fields that hold it to that. */
async function confirmUndo(seen: RolloutStatus, toRevision: number | undefined) {
  if (seen.phase === 'Settling')
    throw new Fault('Conflict', `Nothing was undone. ${describeRollout(seen)}. To undo those too, add --yes.`);
  const { revision, history: revisions } = seen;
  const target = toRevision ?? seen.undoesTo;
  const to = target === 0 ? 'what ran before' : `revision ${target}`;
  if (target !== undefined)
    await confirm([], `This takes every cluster from revision ${revision} back to ${to}, at once.`);
  return target ? { revision, toRevision: target } : { revision, state: revisions.at(-1)?.state };
}

/** As with kubectl, revision 0 stands for the one before. */
export async function undo(words: string[], flags: Flags): Promise<void> {
  const ask = await open(words, flags);
  const toRevision = flags.toRevision || undefined;
  const shown = asks(flags)
    ? await confirmUndo(await ask({ action: 'status' }), toRevision)
    : { revision: flags.revision, toRevision };
  const result = await ask({ action: 'undo', ...shown });
  tell(flags, result, 'undone', result.paused === true);
}
