import { randomBytes } from 'node:crypto';
import {
  describeRef,
  Fault,
  isJsonObject,
  keyOf,
  mapAt,
  mergePatch,
  nestsDeeperThan,
  limits,
  refOf,
  stringAt,
  valueAt,
} from '@flotilla/core';
import type { Json, ObjectRef, Resource } from '@flotilla/core';
import type { Reader, Stored } from '@flotilla/store';
import { KindRegistry } from '../kinds/registry.ts';
import { objectView } from '../views/objects.ts';
import { admit, type Admitted } from '../writes/admit.ts';
import { submit, withdraw } from '../writes/submit.ts';
import type { Transaction } from '../writes/transaction.ts';
import { noSuchPath, type Route } from './route.ts';

export function notFound(ref: ObjectRef): Fault {
  return new Fault('NotFound', `${describeRef(ref)} not found`);
}

/** Admits a body, and refuses one that is not what its URL names. */
function admitAt(reader: Reader, route: Route, value: Json): Admitted {
  const assume = { plural: route.plural, namespaced: route.namespace !== undefined };
  const admitted = admit(value, { kinds: new KindRegistry(reader), namespace: route.namespace ?? '', assume });
  const ref = refOf(admitted.body);
  if (admitted.body.metadata.namespace !== undefined && route.namespace === undefined) throw noSuchPath();
  const fits =
    ref.group === route.group && admitted.plural === route.plural && ref.namespace === (route.namespace ?? '');
  if (fits && ref.name === (route.name ?? ref.name)) return admitted;
  throw new Fault(
    'BadRequest',
    `The body is ${describeRef(ref)} of ${admitted.body.apiVersion}, which is not what the URL names.`,
  );
}

/** The object, if it is still the one that the writer read. */
function requireCurrent(
  reader: Reader,
  ref: ObjectRef,
  seen: { uid?: string; resourceVersion?: string } = {},
): Stored<'objects'> {
  const object = reader.get('objects', keyOf(ref));
  if (!object) throw notFound(ref);
  // A status is not the writer's to send, so a change of that alone is no conflict.
  const version = Number(seen.resourceVersion ?? object.version);
  if (
    (seen.uid ?? object.uid) === object.uid &&
    version >= object.version &&
    version <= objectView(reader, object).version
  )
    return object;
  throw new Fault(
    'Conflict',
    `${describeRef(ref)} has been modified since it was read. Read it again, and repeat the change.`,
  );
}

function withGeneratedName(value: Json): Json {
  const prefix = stringAt(value, 'metadata', 'generateName');
  if (!isJsonObject(value) || !prefix || stringAt(value, 'metadata', 'name')) return value;
  return { ...value, metadata: { ...mapAt(value, 'metadata'), name: prefix + randomBytes(4).toString('hex') } };
}

export function create(transaction: Transaction, route: Route, value: Json): Resource {
  const { draft } = transaction;
  const admitted = admitAt(draft, route, withGeneratedName(value));
  if (draft.get('objects', admitted.key))
    throw new Fault('AlreadyExists', `${describeRef(refOf(admitted.body))} already exists`);
  return objectView(draft, submit(transaction, admitted).object).render();
}

export function replace(transaction: Transaction, route: Route, value: Json): Resource {
  const { draft } = transaction;
  const admitted = admitAt(draft, route, value);
  const { uid } = requireCurrent(draft, refOf(admitted.body), admitted);
  return objectView(draft, submit(transaction, { ...admitted, uid }).object).render();
}

export function patch(transaction: Transaction, route: Route, ref: ObjectRef, change: Json): Resource {
  if (nestsDeeperThan(change, limits.objectDepth))
    throw new Fault('Invalid', `The patch is nested more than ${limits.objectDepth} deep.`);
  const current = objectView(transaction.draft, requireCurrent(transaction.draft, ref)).render();
  return replace(transaction, route, mergePatch(current, change));
}

function preconditionsOf(deleteOptions: Json): { uid?: string; resourceVersion?: string } {
  const read = (field: string) => stringAt(deleteOptions, 'preconditions', field);
  return { uid: read('uid'), resourceVersion: read('resourceVersion') };
}

export function remove(transaction: Transaction, ref: ObjectRef, deleteOptions: Json): Resource {
  if (
    stringAt(deleteOptions, 'propagationPolicy') === 'Orphan' ||
    [true, 'true'].some((yes) => valueAt(deleteOptions, 'orphanDependents') === yes)
  ) {
    throw new Fault(
      'BadRequest',
      'The hub does not orphan dependents, so nothing was deleted. To keep an object on the clusters, use flotilla delete --orphan.',
    );
  }
  const object = requireCurrent(transaction.draft, ref, preconditionsOf(deleteOptions));
  const last = objectView(transaction.draft, object).render();
  withdraw(transaction, [object]);
  return last;
}
