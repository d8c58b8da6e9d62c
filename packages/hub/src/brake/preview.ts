import { compareText, count, isCluster, isPropagationPolicy, isRolloutPolicy } from '@flotilla/core';
import { keyOf, refOfKey, sameJson, someOf, type ObjectRef } from '@flotilla/core';
import { contextFor, rolloutPolicies, schedule, templatesCoveredBy } from '@flotilla/scheduler';
import { Draft, type Change, type Reader, type Work } from '@flotilla/store';
import { listHolds } from './holds.ts';

/** Whether the change is one of the usual ways to take an object off a cluster. */
function mayRemove(change: Change): boolean {
  if (change.table === 'deletions') return change.after !== undefined;
  if (change.table !== 'objects' || !change.after) return false;
  const [before, after] = [change.before?.body, change.after.body];
  if (!before) return isPropagationPolicy(after) && after.spec.preemption === 'Always';
  if (!isPropagationPolicy(before) || !isPropagationPolicy(after))
    return isCluster(after) || !sameJson(before.metadata.labels, after.metadata.labels);
  // An application's own policy names each object, and so changes whenever one is added.
  return change.after.places === undefined || !sameJson(before.spec.placement, after.spec.placement);
}

/** The state once the draft's changes are scheduled, and the IDs of the holds that are new in that state. */
function scheduleOnOverlay(
  draft: Draft,
  changes: readonly Change[],
  now: number,
): { scheduled: Reader; ids: string[] } {
  const earlier = new Set(draft.terms('works', 'heldUnder'));
  const scheduled = new Draft(draft);
  schedule(scheduled, changes, { now });
  return { scheduled, ids: scheduled.terms('works', 'heldUnder').filter((id) => !earlier.has(id)) };
}

/** The Works whose removal the brake will hold because of the draft's changes. */
export function worksNewlyHeld(draft: Draft, now: number): Work[] {
  const { scheduled, ids } = scheduleOnOverlay(draft, draft.changes(), now);
  return ids.flatMap((id) => scheduled.find('works', 'heldUnder', id));
}

/** What the brake will hold of the draft's changes. Finding out costs a scheduling round, so most applies skip it. */
export function previewBrake(draft: Draft, now: number): { warnings: string[]; held: ObjectRef[] } {
  const changes = draft.changes();
  if (!changes.some(mayRemove)) return { warnings: [], held: [] };
  const { scheduled, ids } = scheduleOnOverlay(draft, changes, now);
  const holds = listHolds(scheduled).holds.filter(({ id }) => ids.includes(id));
  return {
    warnings: holds.map(
      ({ removals, reasons }) =>
        `The deletion brake will hold ${count(removals.length, 'removal')} for flotilla holds confirm, because ${someOf(reasons)}`,
    ),
    held: [...new Set(holds.flatMap(({ removals }) => removals.map(keyOf)))].map(refOfKey),
  };
}

/** The rollout policies that govern a template affected by the draft's changes. */
export function stagingPolicies(draft: Draft): ObjectRef[] {
  if (rolloutPolicies(draft).length === 0) return [];
  const templates = draft.changes().flatMap((change) => {
    const object = change.table === 'objects' ? (change.after ?? change.before) : undefined;
    return object && !isRolloutPolicy(object.body) ? templatesCoveredBy(draft, object.key, object) : [];
  });
  const { rollouts } = contextFor(draft);
  const policies = [...new Set(templates)]
    .flatMap((key) => rollouts.candidates(key)[0]?.policy.key ?? draft.get('staged', key)?.rollout ?? [])
    .filter((key) => draft.get('objects', key));
  return [...new Set(policies)].sort(compareText).map(refOfKey);
}
