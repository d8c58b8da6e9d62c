import { describeRef, Fault, someOf, type RolloutRequest, type RolloutStatus } from '@flotilla/core';
import type { Line } from '@flotilla/core/presenting';
import { connect } from '../connection/connect.ts';
import type { ClientFlags } from '../flags.ts';
import { ActionRequired } from '../action-required.ts';
import { askToProceed } from '../input/prompt.ts';
import { parseRolloutName } from '../input/rollout-name.ts';
import { formatLine, printDiff } from '../output/diff.ts';
import { liveDisplay } from '../output/live.ts';
import { printStderr, printResult } from '../output/print.ts';
import { approvalLines, describeApproval, revisionLines } from '../output/revisions.ts';
import { describeRollout, historyLines, rolloutLogLines, rolloutLines, nextStep } from '../output/rollouts.ts';
import { poll } from '../waiting/poll.ts';
import { waitStateOf, describeWithNextStep } from '../waiting/blockers.ts';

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

async function connectToRollout(words: string[], flags: Flags) {
  const { client, namespace } = await connect(flags);
  const named = parseRolloutName(words, flags.namespace ?? namespace);
  return (request: Unnamed<RolloutRequest>, signal?: AbortSignal) => client.rollout({ ...named, ...request, signal });
}

/** How the revision that is followed has ended, if another has taken its place. */
function outcomeIfReplaced({ history, revision }: RolloutStatus, followed: number | undefined) {
  if (followed === undefined || followed > (revision ?? 0)) return undefined;
  const record = history.find(({ number }) => number === followed) ?? { state: 'Superseded', message: undefined };
  return followed === revision && record.state !== 'Superseded' ? undefined : record;
}

function faultFor(status: RolloutStatus, followed: number | undefined): Fault | undefined {
  const outcome = outcomeIfReplaced(status, followed);
  if (outcome) {
    const cause = outcome.message === undefined ? '' : ` (${outcome.message})`;
    const text = `${describeRef(status.policy)}: revision ${followed} did not complete${cause}, and is superseded.`;
    return outcome.state === 'Complete' ? undefined : new Fault('Conflict', text);
  }
  const state = waitStateOf(status);
  if (state === 'done') return undefined;
  if (state === 'approval') return new ActionRequired('approval', describeWithNextStep(status));
  if (state === 'failed') return new Fault('Invalid', describeWithNextStep(status));
  return new Fault('Timeout', `Timed out. ${describeRollout(status)}.`);
}

/** Where it waits for an approval, it also shows what that would let go. */
export async function status(words: string[], flags: Flags): Promise<void> {
  const send = await connectToRollout(words, flags);
  const forPeople = flags.output !== 'json';
  const show = async (seen: RolloutStatus) => {
    const awaiting = seen.awaiting && (await send({ action: 'status', diff: true })).awaiting;
    const isSame = awaiting?.revision === seen.revision && awaiting?.stage === seen.awaitedStage;
    printResult(flags, isSame ? { ...seen, awaiting } : seen, () => rolloutLines(seen));
    if (forPeople && awaiting && isSame) printDiff([{ sign: ' ', text: '' }, ...approvalLines(awaiting)]);
  };
  // A hub that is away from the start is more likely a wrong address than a restart, so this look is not repeated.
  const first = await send({ action: 'status' });
  if ((flags.revision ?? 0) > (first.revision ?? 0))
    throw new Fault('NotFound', `${describeRef(first.policy)} has no revision ${flags.revision}.`);
  if (!(flags.watch ?? forPeople)) return show(first);

  // It follows one revision, so that a later one's success cannot pass for that one's.
  const followed = flags.revision ?? (first.phase === 'Settling' ? (first.revision ?? 0) + 1 : first.revision);
  const isOver = (seen: RolloutStatus) =>
    outcomeIfReplaced(seen, followed) !== undefined ||
    (waitStateOf(seen) !== 'moving' && waitStateOf(seen) !== 'stalled');
  const display = forPeople ? liveDisplay(rolloutLines, rolloutLogLines) : undefined;
  const last = await poll({
    timeout: flags.timeout || Infinity,
    minIntervalMs: 400,
    unreachableMessage: 'The hub does not say how far the rollout is.',
    read: async (signal) => (isOver(first) ? first : send({ action: 'status' }, signal)),
    isOver,
    show: (seen) => display?.show(seen),
  });
  display?.clear();
  await show(last);
  const fault = faultFor(last, followed);
  if (fault) throw fault;
}

export async function history(words: string[], flags: Flags): Promise<void> {
  const send = await connectToRollout(words, flags);
  const result = await send({ action: 'status', diff: true });
  const { policy, lastGood } = result;
  const revisions = result.history.filter(({ number }) => number === (flags.revision ?? number));
  if (flags.revision !== undefined && revisions.length === 0)
    throw new Fault('NotFound', `${describeRef(policy)} has no revision ${flags.revision} in its history.`);
  printResult(flags, { policy, lastGood, history: revisions }, () => historyLines({ ...result, history: revisions }));
  if (flags.output !== 'json') printDiff(revisionLines(revisions));
}

/** On a terminal, an order that names no revision is shown first. It then names what was shown. */
function isInteractive({ revision, yes }: Flags): boolean {
  return process.stdin.isTTY && revision === undefined && !yes;
}

async function confirm(shown: readonly Line[], question: string): Promise<void> {
  if (shown.length > 0) printStderr(shown.map(formatLine).join('\n'));
  if (!(await askToProceed(question))) throw new Fault('BadRequest', 'Nothing was done.');
}

function printOutcome(
  flags: Flags,
  result: RolloutStatus,
  pastTense: string,
  withAdvice = waitStateOf(result) !== 'done',
): void {
  printResult(flags, result, () => [
    `${describeRef(result.policy)} ${pastTense}. ${result.message}`,
    ...(withAdvice ? [nextStep(result)] : []),
  ]);
}

export async function approve(words: string[], flags: Flags): Promise<void> {
  const send = await connectToRollout(words, flags);
  const { allStages } = flags;
  let { revision, stage } = flags;
  let clusters: string[] | undefined;
  if (isInteractive(flags)) {
    const seen = await send({ action: 'status', diff: true });
    revision = seen.revision;
    clusters = allStages ? undefined : seen.awaiting?.clusters;
    stage ??= allStages ? undefined : seen.awaitedStage;
    if (allStages && seen.phase !== 'Settling' && seen.history.at(-1)?.state === 'Progressing')
      await confirm(revisionLines(seen.history.slice(-1)), `This approves revision ${revision} for all stages.`);
    else if (seen.awaiting && seen.awaiting.stage === stage)
      await confirm(approvalLines(seen.awaiting), `This approves ${describeApproval(seen.awaiting)}.`);
    else throw new Fault('Conflict', `Nothing was approved. ${describeRollout(seen)}.`);
  }
  const result = await send({ action: 'approve', allStages, revision, stage, clusters });
  const { approved } = result;
  if (approved && flags.output !== 'json' && !isInteractive(flags)) printDiff(approvalLines(approved));
  printOutcome(flags, result, `approved${approved ? `: ${describeApproval(approved)}` : ''}`);
}

export async function pause(words: string[], flags: Flags): Promise<void> {
  const send = await connectToRollout(words, flags);
  printOutcome(flags, await send({ action: 'pause' }), 'paused');
}

export async function resume(words: string[], flags: Flags): Promise<void> {
  const send = await connectToRollout(words, flags);
  const seen = await send({ action: 'status', diff: isInteractive(flags) });
  const { paused = false } = seen;
  const latest = seen.history.at(-1);
  const hasFailed = latest?.state === 'Failed' || latest?.state === 'RolledBack';
  const leftOut = latest?.state === 'Complete' ? seen.withdrawn : undefined;
  const retries = !paused && (hasFailed || leftOut !== undefined);
  if (retries && isInteractive(flags) && hasFailed)
    await confirm(revisionLines([latest]), `This tries revision ${latest.number} again, after: ${latest.message}.`);
  if (retries && isInteractive(flags) && leftOut)
    await confirm([], `This tries again what was rolled back of ${someOf(leftOut.map(describeRef), 10)}.`);
  const revision = flags.revision ?? (retries && isInteractive(flags) ? seen.revision : undefined);
  const result = await send({ action: 'resume', revision, paused, state: paused ? undefined : latest?.state });
  printOutcome(flags, result, retries ? `resumed: revision ${result.revision} is tried again` : 'resumed');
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
  const send = await connectToRollout(words, flags);
  const toRevision = flags.toRevision || undefined;
  const shown = isInteractive(flags)
    ? await confirmUndo(await send({ action: 'status' }), toRevision)
    : { revision: flags.revision, toRevision };
  const result = await send({ action: 'undo', ...shown });
  printOutcome(flags, result, 'undone', result.paused === true);
}
