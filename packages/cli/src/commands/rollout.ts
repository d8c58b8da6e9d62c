import { describeRef, Fault, type RolloutStatus } from '@flotilla/core';
import { connect } from '../connect.ts';
import type { ClientFlags } from '../flags.ts';
import { Halt } from '../halt.ts';
import { parseRolloutName } from '../input/rollout-name.ts';
import { liveDisplay } from '../output/live.ts';
import { report } from '../output/print.ts';
import { describeRollout, historyLines, rolloutFacts, rolloutLines, wayOn } from '../output/rollouts.ts';
import { poll } from '../waiting/poll.ts';
import { courseOf, withWayOn } from '../waiting/restraints.ts';

/** Of all the verbs. Each is given only those that it declares. */
export interface Flags extends ClientFlags {
  namespace?: string;
  watch?: boolean;
  timeout?: number;
  allStages?: boolean;
  toRevision?: number;
}

type Order =
  | { action: 'status' | 'pause' | 'resume' }
  | { action: 'approve'; allStages?: boolean }
  | { action: 'undo'; toRevision?: number };

async function open(words: string[], flags: Flags) {
  const { client, namespace } = await connect(flags);
  const named = parseRolloutName(words, flags.namespace ?? namespace);
  return (order: Order, signal?: AbortSignal) => client.rollout({ ...named, ...order, signal });
}

function isOver(status: RolloutStatus): boolean {
  return courseOf(status) !== 'moving' && courseOf(status) !== 'stalled';
}

function faultFor(status: RolloutStatus): Fault | undefined {
  const course = courseOf(status);
  if (course === 'done') return undefined;
  if (course === 'approval') return new Halt('approval', withWayOn(status));
  if (course === 'failed') return new Fault('Invalid', withWayOn(status));
  return new Fault('Timeout', `Timed out. ${describeRollout(status)}.`);
}

export async function status(words: string[], flags: Flags): Promise<void> {
  const ask = await open(words, flags);
  const forPeople = flags.output !== 'json';
  // A hub that is away from the start is more likely a wrong address than a restart, so this look is not repeated.
  const first = await ask({ action: 'status' });
  if (!(flags.watch ?? forPeople)) return report(flags, first, () => rolloutLines(first));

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
  report(flags, last, () => rolloutLines(last));
  const fault = faultFor(last);
  if (fault) throw fault;
}

export async function history(words: string[], flags: Flags): Promise<void> {
  const ask = await open(words, flags);
  const result = await ask({ action: 'status' });
  const { policy, lastGood, history: revisions } = result;
  report(flags, { policy, lastGood, history: revisions }, () => historyLines(result));
}

const deeds = { approve: 'approved', pause: 'paused', resume: 'resumed', undo: 'undone' };

async function steer(words: string[], flags: Flags, order: Order & { action: keyof typeof deeds }): Promise<void> {
  const ask = await open(words, flags);
  const result = await ask(order);
  const { policy, message } = result;
  report(flags, result, () => [
    `${describeRef(policy)} ${deeds[order.action]}. ${message}`,
    ...(order.action === 'undo' || courseOf(result) === 'done' ? [] : [wayOn(result)]),
  ]);
}

export const approve = (words: string[], flags: Flags) =>
  steer(words, flags, { action: 'approve', allStages: flags.allStages });

export const pause = (words: string[], flags: Flags) => steer(words, flags, { action: 'pause' });

export const resume = (words: string[], flags: Flags) => steer(words, flags, { action: 'resume' });

/** As with kubectl, revision 0 stands for the one before. */
export const undo = (words: string[], flags: Flags) =>
  steer(words, flags, { action: 'undo', toRevision: flags.toRevision || undefined });
