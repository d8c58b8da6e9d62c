import type { ObjectKey } from '@flotilla/core';
import type { Change, Draft, Write } from '@flotilla/store';
import { affectedBy } from './affected.ts';
import { Agenda, following, inOrder } from './round-queue.ts';
import { judgeRemovals } from './brake/brake.ts';
import { noteClusterEdits } from './brake/cluster-edits.ts';
import { takeBackRefused } from './brake/refusals.ts';
import { contextFor } from './context.ts';
import { decide } from './decide.ts';
import type { Held } from './release/release.ts';
import { advance } from './rollouts/advance.ts';
import { orderRemovals } from './succession/removal-order.ts';
import { withLateRivals } from './succession/reports.ts';

export interface Round {
  /** For each template that was decided, the clusters that do not get what is wanted. */
  holds: Map<ObjectKey, Map<string, Held>>;
  /** For each template or rollout that was decided, when it is to be decided again. */
  alarms: Map<ObjectKey, number | undefined>;
}

export type OnFault = (key: ObjectKey, error: unknown) => void;

const rethrow: OnFault = (_key, error) => {
  throw error;
};

/** Far more than the stages of a rollout or the moves of a workload group call for. */
const mostTurns = 500;
const faultRetryMs = 30_000;

/**
 * Decides these templates and rollouts into the draft, and then whatever follows from that, until nothing does.
 * @param onFault Unless it throws, one that cannot be decided stays as it is, and the others go on.
 */
export function decideAll(
  draft: Draft,
  keys: Iterable<ObjectKey>,
  now = Date.now(),
  onFault: OnFault = rethrow,
): Round {
  const context = contextFor(draft, now);
  const round: Round = { holds: new Map(), alarms: new Map() };
  const holdId = context.newId().slice(0, 8);
  const agenda = new Agenda();
  const commit = (writes: readonly Write[]) => {
    for (const write of writes) agenda.add(following(draft, write));
    draft.write(writes);
  };

  const turns = new Map<ObjectKey, number>();
  const guarded = (key: ObjectKey, turn: () => void) => {
    try {
      turns.set(key, (turns.get(key) ?? 0) + 1);
      if ((turns.get(key) ?? 0) > mostTurns) throw new Error('its decision does not settle');
      turn();
    } catch (error) {
      onFault(key, error);
      round.alarms.set(key, now + faultRetryMs);
    }
  };

  const decideOne = (key: ObjectKey) => {
    commit(takeBackRefused(context, key, holdId));
    const binding = draft.get('bindings', key);
    const { writes, holds, proposals, removals, wakeAt } = decide(context, key);
    commit(writes);
    const notes = noteClusterEdits(context, binding, holds);
    commit(notes);
    if (notes.length > 0) agenda.add([key]);
    if (proposals.length > 0) agenda.removals.set(key, proposals);
    else agenda.removals.delete(key);
    if (removals.length > 0) agenda.unordered.set(key, removals);
    else agenda.unordered.delete(key);
    const rollout = writes.length > 0 ? draft.get('staged', key)?.rollout : undefined;
    if (rollout !== undefined) agenda.rollouts.add(rollout);
    round.holds.set(key, holds);
    round.alarms.set(key, wakeAt);
  };
  const decideEach = (pending: Set<ObjectKey>) => {
    for (const key of inOrder(draft, pending)) {
      pending.delete(key);
      guarded(key, () => decideOne(key));
    }
  };
  const judge = () => {
    commit(judgeRemovals(context, [...agenda.removals.values()].flat(), holdId));
    agenda.add(agenda.removals.keys());
    agenda.removals.clear();
  };
  const order = () => {
    const removals = [...agenda.unordered.values()].flat();
    agenda.unordered.clear();
    const keptOut = withLateRivals(draft, new Set(removals.map(({ cluster }) => cluster)));
    commit(keptOut.map((put) => ({ table: 'works', put })));
    agenda.add(keptOut.flatMap(({ blockedBy = [] }) => blockedBy));
    const ordered = orderRemovals(draft, removals);
    commit(ordered.map((put) => ({ table: 'works', put })));
    agenda.add(ordered.map(({ template }) => template));
  };
  const advanceOne = (key: ObjectKey) => {
    const { writes, wakeAt } = advance(context, key);
    commit(writes);
    round.alarms.set(key, wakeAt);
  };

  for (agenda.add(keys); ;) {
    const [rollout] = agenda.rollouts;
    if (agenda.templates.size > 0) decideEach(agenda.templates);
    else if (agenda.dependencies.size > 0) decideEach(agenda.dependencies);
    else if (agenda.removals.size > 0) judge();
    else if (agenda.unordered.size > 0) order();
    else if (rollout === undefined) return round;
    else if (agenda.rollouts.delete(rollout)) guarded(rollout, () => advanceOne(rollout));
  }
}

/** Brings the draft's bindings and Works in line with these changes, which it already shows. */
export function schedule(draft: Draft, changes: readonly Change[], options: { now?: number } = {}): Round {
  return decideAll(draft, affectedBy(draft, changes), options.now);
}
