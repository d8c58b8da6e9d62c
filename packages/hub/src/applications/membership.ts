import {
  compareText,
  describeKey,
  invalidField,
  isApplication,
  isCluster,
  refOf,
  refOfKey,
  sameJson,
} from '@flotilla/core';
import type { ObjectOutcome, ObjectRef } from '@flotilla/core';
import { policiesSelecting } from '@flotilla/scheduler';
import { workKey, type Deletion, type Draft, type Reader, type StoredObject } from '@flotilla/store';
import type { Admitted } from '@flotilla/apiserver';
import { deleteObject } from '../writes/save.ts';
import type { Transaction } from '../writes/transaction.ts';

/** The object's applications after it joins this one. Throws if another application has it with different content. */
export function joinApplication(reader: Reader, { key, body }: Admitted, application: string): string[] {
  // Pruning must never unjoin a cluster, or delete another application.
  if (isCluster(body) || isApplication(body)) return [];
  const existing = reader.get('objects', key);
  const others = existing?.applications.filter((name) => name !== application) ?? [];
  if (others.length > 0 && !sameJson(existing?.body, body)) {
    const advice = 'make the two the same, or change it for both by applying it without --app';
    const message = `also belongs to the application ${others.join(', ')}, with other content; ${advice}`;
    throw invalidField(describeKey(key), [], message);
  }
  return [...others, application].sort(compareText);
}

/** Lets a shared object leave a deleted application's clusters past the brake. A cluster that keeps the object ignores the verdict. */
function confirmRemovals(draft: Draft, { key }: StoredObject, application: string): void {
  const placements =
    draft.get('bindings', key)?.placements.filter((placement) => placement.application === application) ?? [];
  for (const { cluster } of placements.flatMap(({ targets }) => targets)) {
    const work = draft.get('works', workKey(cluster, key));
    if (work && !work.tombstone) draft.put('works', { ...work, brake: { verdict: 'confirmed' } });
  }
}

/** Takes objects out of an application. Each is deleted unless another application has it too. */
export function leaveApplication(
  transaction: Transaction,
  objects: readonly StoredObject[],
  application: string,
  by: Deletion['by'],
): ObjectOutcome[] {
  return objects.map((object) => {
    const applications = object.applications.filter((name) => name !== application);
    if (applications.length === 0) deleteObject(transaction, object, by);
    else transaction.draft.put('objects', { ...object, applications });
    if (applications.length > 0 && by === 'application') confirmRemovals(transaction.draft, object, application);
    return { ...refOf(object.body), outcome: applications.length === 0 ? 'deleted' : 'released' };
  });
}

/** The objects that an application has pruned, and that some cluster keeps until their successors work. */
export function stillLeaving(reader: Reader, application: string): ObjectRef[] | undefined {
  const waiting = reader
    .find('deletions', 'application', application)
    .filter(({ template }) => reader.find('works', 'template', template).some(({ removalOrder }) => removalOrder));
  return waiting.length > 0 ? waiting.map(({ template }) => refOfKey(template)) : undefined;
}

/** Refuses `--to` for a template that a user's own policy has claimed, or would claim. */
export function requireUnclaimed(reader: Reader, template: StoredObject): void {
  const selecting = policiesSelecting(reader, template);
  const binding = reader.get('bindings', template.key);
  const holder = selecting.find(({ key }) => key === binding?.policy && binding.templateUid === template.uid);
  const claimant = holder ?? selecting.find(({ places }) => places === undefined);
  if (!claimant || claimant.places !== undefined) return;
  const advice = 'leave out --to and let that policy place the application, or change that policy';
  throw invalidField(describeKey(template.key), [], `is claimed by ${describeKey(claimant.key)}; ${advice}`);
}
