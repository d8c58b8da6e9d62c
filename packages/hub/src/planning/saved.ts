import { describeRef, Fault, omit, sameRecord, savedPlanSchema, timestamp } from '@flotilla/core';
import type { ApplyResult, Json, ObjectOutcome, SavedPlan } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import { Refusal } from '../access/caller.ts';
import { redactText } from '../access/reading.ts';
import { asKnownTo } from '../access/selecting.ts';
import type { Transaction } from '../writes/transaction.ts';
import { basisOf, whatChanged, type Basis } from './basis.ts';
import { executeProposal, forecast, type Proposal } from './forecast.ts';
import { transitionsOf } from './transitions.ts';

export interface SavedChange {
  proposal: Proposal;
  basis: Basis;
  /** The planner may not see Secrets, so the basis was computed without comparing them. */
  blind?: boolean;
}

/** The encrypted part of a plan file, whose field names must not change. It repeats the readable part, to detect edits. */
interface Sealed extends SavedChange {
  cover: Omit<SavedPlan, 'sealed'>;
}

type PlanSealer = Pick<HubStore, 'hubName' | 'seal' | 'unseal'>;

const maxLines = 20;

export function savePlan(hub: PlanSealer, change: SavedChange, objects: readonly ObjectOutcome[]): SavedPlan {
  const cover: Sealed['cover'] = {
    apiVersion: 'flotilla.dev/v1alpha1',
    kind: 'Plan',
    hub: hub.hubName,
    createdAt: timestamp(Date.now()),
    summary: objects.flatMap((object) =>
      object.outcome === 'unchanged' ? [] : `${describeRef(object)} ${object.outcome}`,
    ),
  };
  return { ...cover, sealed: hub.seal({ ...change, cover } satisfies Sealed) };
}

export function openPlan(hub: PlanSealer, file: Json): SavedChange {
  const refusal = (cause: string) =>
    new Fault('BadRequest', `${cause}, so nothing was stored. Make a new one with flotilla plan --out.`);
  const { data: saved } = savedPlanSchema.safeParse(file);
  if (!saved) throw refusal('This is not a saved plan, or it is damaged');
  const opened = hub.unseal<Sealed>(saved.sealed);
  if (opened === 'foreign') throw refusal(`The plan was made by another hub (${saved.hub}), with another key`);
  if (opened === 'damaged' || !sameRecord(opened.cover, omit(saved, ['sealed'])))
    throw refusal('The plan is damaged, or has been edited');
  if (saved.hub !== hub.hubName) throw refusal(`The plan was made by another hub (${saved.hub})`);
  return opened;
}

/** Plans the change again, and stores it only if the result is the same. */
export function applyPlan(transaction: Transaction, change: SavedChange): ApplyResult {
  const changed = staleReasons(transaction, change);
  if (changed.length === 0) return executeProposal(transaction, change.proposal);
  const more = changed.length > maxLines ? [`and ${changed.length - maxLines} more`] : [];
  const heading = 'The plan is stale, so nothing was stored. Plan again. Since it was made:';
  throw new Fault('Conflict', [heading, ...changed.slice(0, maxLines), ...more].join('\n  '));
}

/** What has changed since the plan was made. Empty if the plan is still valid. */
export function staleReasons(transaction: Transaction, { proposal, basis, blind }: SavedChange): string[] {
  const { draft, caller } = transaction;
  try {
    const again = forecast({ ...transaction, redacted: blind }, proposal);
    return whatChanged(basis, basisOf(again, transitionsOf(again), draft.version), asKnownTo(draft, caller)).map(
      (line) => redactText(caller, line),
    );
  } catch (error) {
    if (!(error instanceof Fault) || error instanceof Refusal) throw error;
    return [`The hub has come to refuse it: ${error.message}`];
  }
}
