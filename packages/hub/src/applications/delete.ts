import {
  describeKey,
  describeRef,
  Fault,
  isDataBearing,
  keyOf,
  refOf,
  refOfKey,
  someOf,
  type DeleteRequest,
  type DeleteResult,
  type ObjectKey,
  type ObjectRef,
  type Preview,
} from '@flotilla/core';
import type { Reader, StoredObject } from '@flotilla/store';
import { reaches, requireReach } from '../access/caller.ts';
import { requireOwnApplication } from '../access/writing.ts';
import { KindRegistry } from '../kinds/registry.ts';
import { isReadOnly } from '../kinds/index.ts';
import { digestOf, requireAsShown } from '../writes/confirmation.ts';
import { removalsOf } from '../brake/removals.ts';
import { withdraw } from '../writes/submit.ts';
import type { Transaction } from '../writes/transaction.ts';
import { leaveApplication } from './membership.ts';
import { updatePlacementPolicy } from '../writes/placement-policy.ts';

/** Deletes the named objects, or a whole application, as one change. */
export function deleteObjects(given: Transaction, request: DeleteRequest): DeleteResult & Preview {
  const { objects, app, ignoreNotFound, orphan } = request;
  const transaction = { ...given, orphan, atomic: true };
  const { draft, caller } = transaction;
  if ((objects === undefined) === (app === undefined))
    throw new Fault('BadRequest', 'Name either objects or an application to delete.');
  requireOwnApplication(draft, caller, app);
  for (const ref of objects ?? []) requireReach(caller, ref);

  if (app !== undefined) {
    const members = draft.find('objects', 'application', app);
    const digest = confirmedDigest(request, members);
    if (members.length === 0 && !ignoreNotFound) {
      throw new Fault('NotFound', `There is no application named ${app}. See flotilla get applications.`);
    }
    // A shared object would be removed from this application's clusters, which --orphan is meant to prevent.
    if (orphan) requireUnshared(members, 'Delete the other objects by name with --orphan.');
    const dataBearing = orphan ? [] : members.filter((one) => bearsData(draft, one)).map(({ body }) => refOf(body));
    // A pruned copy that waits for its successor may be the only working one on its cluster, so it is orphaned too.
    for (const deletion of orphan ? draft.all('deletions') : [])
      if (deletion.applications.includes(app)) draft.put('deletions', { ...deletion, deferred: undefined, orphan });
    const outcomes = leaveApplication(transaction, members, app, 'application');
    updatePlacementPolicy(transaction, app);
    return { objects: outcomes, dataBearing, version: draft.version, digest };
  }

  const found = [...new Set((objects ?? []).flatMap((ref) => lookUp(transaction, ref) ?? []))];
  const digest = confirmedDigest(request, found);
  const absent = (objects ?? []).filter((ref) => !lookUp(transaction, ref));
  const expedited = absent.flatMap((ref) => expediteRemoval(transaction, ref) ?? []);
  const missing = absent.filter((ref) => !expedited.some((one) => keysOf(ref).includes(keyOf(one))));
  if (missing.length > 0 && !ignoreNotFound) {
    throw new Fault(
      'NotFound',
      `The hub has no ${someOf(missing.map(describeRef))}, so nothing was deleted. To delete the rest, add --ignore-not-found.`,
    );
  }
  deleteByName(transaction, found);
  const deleted = [...found.map(({ body }) => refOf(body)), ...expedited];
  return { objects: deleted.map((ref) => ({ ...ref, outcome: 'deleted' })), version: draft.version, digest };
}

/** A pruned object that waits for its successor goes at once when it is deleted by name. Returns undefined for any other object. */
function expediteRemoval({ draft, orphan }: Transaction, ref: ObjectRef): ObjectRef | undefined {
  const key = keysOf(ref).find((one) => draft.find('works', 'template', one).some(({ removalOrder }) => removalOrder));
  if (key === undefined) return undefined;
  for (const deletion of draft.find('deletions', 'template', key))
    draft.put('deletions', { ...deletion, by: 'name', byHelm: undefined, deferred: undefined, atomic: true, orphan });
  return refOfKey(key);
}

/** The namespaced and the cluster-scoped key, since a caller need not know a kind's scope. */
function keysOf(ref: ObjectRef): ObjectKey[] {
  return [keyOf(ref), keyOf({ ...ref, namespace: '' })];
}

/** Whether the template holds data as it is written, or as an override renders it for some cluster. */
function bearsData(reader: Reader, { key, body }: StoredObject): boolean {
  const copies = removalsOf(reader, reader.find('works', 'template', key));
  return isDataBearing(refOf(body), body) || copies.some(({ dataBearing }) => dataBearing);
}

/** The digest of deleting these objects. Throws if the request confirms another digest. */
function confirmedDigest(request: DeleteRequest, objects: readonly StoredObject[]): string {
  const facts = objects.map(({ uid, applyId, applications }) => [uid, applyId, ...applications].join(' ')).sort();
  const digest = digestOf('delete', Boolean(request.orphan), facts);
  requireAsShown(request, digest, 'deleted');
  return digest;
}

export function deleteByName(transaction: Transaction, objects: readonly StoredObject[]): void {
  requireUnshared(objects, 'Use flotilla delete --app or apply --prune, and it leaves with the last.');
  withdraw(transaction, objects);
}

function requireUnshared(objects: readonly StoredObject[], advice: string): void {
  const shared = objects.find(({ applications }) => applications.length > 1);
  if (!shared) return;
  throw new Fault(
    'Conflict',
    `${describeKey(shared.key)} belongs to the applications ${shared.applications.join(', ')}, so nothing was deleted. ${advice}`,
  );
}

function lookUp({ draft, caller }: Transaction, ref: ObjectRef): StoredObject | undefined {
  if (isReadOnly(ref)) throw new Fault('MethodNotAllowed', `${ref.kind} is read-only. Delete its template instead.`);
  const unscoped = { ...ref, namespace: '' };
  if (!reaches(caller, unscoped) && new KindRegistry(draft).find(ref)?.namespaced === false)
    requireReach(caller, unscoped);
  return keysOf(ref)
    .map((key) => draft.get('objects', key))
    .find(Boolean);
}
