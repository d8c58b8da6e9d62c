import { compareText, count, isCluster, isPropagationPolicy, isRolloutPolicy } from '@flotilla/core';
import { keyOf, refOfKey, sameJson, someOf, type ObjectKey, type ObjectRef } from '@flotilla/core';
import { contextFor, isVariantOf, rolloutPolicies, schedule, templatesCoveredBy } from '@flotilla/scheduler';
import { Draft, type Change, type Reader, type Work } from '@flotilla/store';
import { listHolds } from './holds.ts';

function losesObjects({ before, after }: Change<'renders'>): boolean {
  if (!before?.clusters) return false;
  const hasMoved = before.target !== after?.target || !sameJson(before.clusters, after?.clusters);
  return hasMoved || Object.keys(before.objects).some((key) => after?.objects[key] === undefined);
}

/** Whether the change is one of the usual ways to take an object off a cluster. */
function mayRemove(change: Change): boolean {
  if (change.table === 'deletions') return change.after !== undefined;
  if (change.table === 'renders') return losesObjects(change);
  if (change.table !== 'objects' || !change.after) return false;
  // A variant's new body may have other labels.
  if (change.before && change.after.variants?.some(({ rendered }) => !rendered)) return true;
  const [before, after] = [change.before?.body, change.after.body];
  if (!before) return isPropagationPolicy(after) && after.spec.preemption === 'Always';
  if (!isPropagationPolicy(before) || !isPropagationPolicy(after))
    return isCluster(after) || !sameJson(before.metadata.labels, after.metadata.labels);
  // An application's own policy names each object, and so changes whenever one is added.
  return change.after.places === undefined || !sameJson(before.spec.placement, after.spec.placement);
}

/** The state once the draft's changes are scheduled. The draft stays as it is. */
export function scheduleOnOverlay(draft: Draft, now: number): Reader {
  const scheduled = new Draft(draft);
  schedule(scheduled, draft.changes(), { now });
  return scheduled;
}

function newHoldIds(draft: Draft, scheduled: Reader): string[] {
  const earlier = new Set(draft.terms('works', 'heldUnder'));
  return scheduled.terms('works', 'heldUnder').filter((id) => !earlier.has(id));
}

/** The Works whose removal the brake will hold because of the draft's changes. */
export function worksNewlyHeld(draft: Draft, now: number): Work[] {
  const scheduled = scheduleOnOverlay(draft, now);
  return newHoldIds(draft, scheduled).flatMap((id) => scheduled.find('works', 'heldUnder', id));
}

/** What the brake will hold of the draft's changes. It costs a scheduling round only if a change may remove something. */
export function previewBrake(draft: Draft, now: number, scheduled?: Reader): { warnings: string[]; held: ObjectRef[] } {
  if (!draft.changes().some(mayRemove)) return { warnings: [], held: [] };
  scheduled ??= scheduleOnOverlay(draft, now);
  const ids = newHoldIds(draft, scheduled);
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
export function stagingPolicies(draft: Draft, app?: string): ObjectRef[] {
  if (rolloutPolicies(draft).length === 0) return [];
  const templates = draft.changes().flatMap((change) => {
    const object = change.table === 'objects' ? (change.after ?? change.before) : undefined;
    return object && !isRolloutPolicy(object.body) ? templatesCoveredBy(draft, object.key, object) : [];
  });
  const { rollouts } = contextFor(draft);
  const stagersOf = (key: ObjectKey) => {
    const staged = draft.find('staged', 'template', key);
    const present = draft.get('objects', key)?.variants?.map(({ name }) => name) ?? [undefined];
    return [...present, ...staged.map(({ variant }) => variant)]
      .filter((variant) => isVariantOf(variant, app))
      .flatMap(
        (variant) =>
          rollouts.candidates(key, variant)[0]?.policy.key ??
          staged.find((one) => one.variant === variant)?.rollout ??
          [],
      );
  };
  const policies = [...new Set(templates)].flatMap(stagersOf).filter((key) => draft.get('objects', key));
  return [...new Set(policies)].sort(compareText).map(refOfKey);
}
