import { refOfKey, type ResumeResult, type SuspensionRequest } from '@flotilla/core';
import { contextFor, decide, decideAll } from '@flotilla/scheduler';
import { Draft, suspensionKey, workKey, type Work } from '@flotilla/store';
import { requireSuspendable } from '../access/writing.ts';
import { readiness } from '../status/readiness.ts';
import { suspensionsInForce } from '../status/suspensions.ts';
import { observationOf } from '../status/work-state.ts';
import type { Transaction } from '../writes/transaction.ts';
import { suspendedPlaces, type Place } from './reasons.ts';
import { clustersOf, requireKnown, scopeOf, templatesIn, worksIn } from './scopes.ts';

/** Lifts one suspension or, for `all`, every one. The scheduler's own decisions tell what follows from that. */
export function resume(transaction: Transaction, request: SuspensionRequest): ResumeResult {
  requireSuspendable(transaction, request);
  const { draft } = transaction;
  const scope = scopeOf(request);
  const lifted = suspensionsInForce(draft).filter(
    (other) => scope.scope === 'all' || (other.scope === scope.scope && other.name === scope.name),
  );
  if (lifted.length === 0) requireKnown(draft, scope);
  for (const { scope: kind, name } of lifted) draft.delete('suspensions', suspensionKey(kind, name));

  const context = contextFor(draft);
  const decisions = new Map(templatesIn(draft, scope).map((key) => [key, decide(context, key)]));
  // Only a whole round passes a removal through the deletion brake.
  const outcome = new Draft(draft);
  decideAll(outcome, decisions.keys());
  const resumed = worksIn(draft, scope)
    .map((work) => ({ work, next: outcome.get('works', workKey(work.cluster, work.template)) ?? work }))
    .filter(({ work, next }) => work.options.suspended && !next.options.suspended);
  return {
    lifted,
    undone: resumed.flatMap(({ work, next }) => {
      const drift = observationOf(work, readiness(draft, work.cluster))?.drift;
      return drift && undoesDrift(work, next) ? { ...shown(work), drift } : [];
    }),
    removed: resumed.flatMap(({ next }) => (next.tombstone && !next.tombstone.keep ? shown(next) : [])),
    stillSuspended: [...suspendedPlaces(draft, decisions, request.cluster)].map(([reason, places]) => ({
      reason,
      objects: places.map(shown),
    })),
    unreachable: clustersOf(
      draft,
      resumed.map(({ work }) => work),
    ).unreachable,
  };
}

/** Drift that is only to be reported stays, unless new content is written over it. */
function undoesDrift(work: Work, next: Work): boolean {
  if (next.tombstone) return false;
  return next.options.drift !== 'Report' || next.revision !== work.revision || work.report?.state !== 'Applied';
}

function shown({ template, cluster }: Place) {
  return { ...refOfKey(template), cluster };
}
