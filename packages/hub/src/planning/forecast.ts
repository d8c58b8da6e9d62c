import { keyOf } from '@flotilla/core';
import type { ApplyOptions, ApplyResult, DeleteRequest, Json, ObjectKey } from '@flotilla/core';
import { affectedBy, decideAll, templatesCoveredBy, unfinishedRollout, type Round } from '@flotilla/scheduler';
import { Draft, type Reader } from '@flotilla/store';
import { requireWithinReach } from '../access/writing.ts';
import { applyObjects } from '../applications/apply.ts';
import { deleteObjects } from '../applications/delete.ts';
import { requireValidTogether } from '../writes/admit.ts';
import type { Transaction } from '../writes/transaction.ts';

/** A change that can be planned. */
export type Proposal = { values: readonly Json[]; options: ApplyOptions } | { deletion: DeleteRequest };

export function executeProposal(transaction: Transaction, proposal: Proposal): ApplyResult {
  if ('values' in proposal) return applyObjects(transaction, proposal.values, proposal.options);
  const { objects } = deleteObjects(transaction, proposal.deletion);
  return { applyId: transaction.applyId, leftovers: [], warnings: [], objects };
}

/** The hub's state after a scheduling round. */
export interface ScheduledState {
  state: Draft;
  waitReasons: Round['waitReasons'];
}

export interface Forecast {
  result: ApplyResult;
  /** Without the change. */
  before: ScheduledState;
  /** An overlay on `before`, so its changes are those of the proposal alone. */
  after: ScheduledState;
  /** Every template that the proposal may affect. */
  templates: Set<ObjectKey>;
  /** The templates that the proposal names or pruned earlier, and whose rollout is unfinished. */
  awaitingRollout: Set<ObjectKey>;
}

function awaitingRolloutOf(reader: Reader, proposal: Proposal, { objects }: ApplyResult): ObjectKey[] {
  if (!('values' in proposal)) return [];
  const { app, prune } = proposal.options;
  const named = objects.flatMap((ref) => templatesCoveredBy(reader, keyOf(ref), reader.get('objects', keyOf(ref))));
  const pruned = reader
    .all('deletions')
    .flatMap(({ template, applications }) => (prune && applications.some((name) => name === app) ? template : []));
  return [...named, ...pruned].filter((key) => unfinishedRollout(reader, key));
}

/**
 * Runs a proposal and then the scheduler on an overlay, leaving the transaction's draft unchanged.
 * Earlier changes that are not scheduled yet are scheduled first, so that their effects are not attributed to the proposal.
 */
export function forecast(transaction: Transaction, proposal: Proposal): Forecast {
  const { draft, now } = transaction;
  const tryOver = (base: Reader) => {
    const state = new Draft(base);
    const result = executeProposal({ ...transaction, draft: state, warnings: [] }, proposal);
    const changes = state.changes();
    requireWithinReach(transaction.caller, changes);
    requireValidTogether(state, changes);
    const awaitingRollout = new Set(awaitingRolloutOf(state, proposal, result));
    const rollouts = [...awaitingRollout].flatMap((key) => state.get('staged', key)?.rollout ?? []);
    const toDecide = [...affectedBy(state, changes), ...awaitingRollout, ...rollouts];
    const { waitReasons, requeues } = decideAll(state, toDecide, now);
    const retried = changes.flatMap((change) => (change.table === 'works' && change.after?.template) || []);
    const templates = new Set([...waitReasons.keys(), ...retried]);
    const decided = [...requeues.keys(), ...retried];
    return { decided, result, after: { state, waitReasons }, templates, awaitingRollout };
  };

  const first = tryOver(draft);
  const state = new Draft(draft);
  const { waitReasons } = decideAll(state, first.decided, now);
  return { before: { state, waitReasons }, ...(state.changes().length === 0 ? first : tryOver(state)) };
}
