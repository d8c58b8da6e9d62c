import { randomInt } from 'node:crypto';
import { describeRef, Fault, isCluster, isJsonObject, keyOf, mapAt, omitAt, refOf, stringAt } from '@flotilla/core';
import type { Json, ObjectRef } from '@flotilla/core';
import type { Reader, Stored } from '@flotilla/store';
import { KindRegistry } from '../../../hub/src/kinds/registry.ts';
import { sentManagers } from '../managed-fields/managed-fields.ts';
import { objectView } from '../../../hub/src/views/objects.ts';
import { admit, type Admitted } from '../../../hub/src/writes/admit.ts';
import type { Saved } from '../../../hub/src/writes/save.ts';
import { submit } from '../../../hub/src/writes/submit.ts';
import type { Transaction } from '../../../hub/src/writes/transaction.ts';
import { noSuchPath, type Route } from './route.ts';

export function notFound(ref: ObjectRef): Fault {
  return new Fault('NotFound', `${describeRef(ref)} not found`);
}

/** Admits a body, and refuses one that is not what its URL names. */
export function admitAt(reader: Reader, route: Route, value: Json): Admitted {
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

/** Which object, and which version of it, the writer says that it read. */
export function versionIn(value: Json): { uid?: string; resourceVersion?: string } {
  const read = (field: string) => stringAt(value, 'metadata', field) || undefined;
  return { uid: read('uid'), resourceVersion: read('resourceVersion') };
}

/** The object, if it is still the one that the writer read. */
export function requireCurrent(
  reader: Reader,
  ref: ObjectRef,
  seen: { uid?: string; resourceVersion?: string } = {},
): Stored<'objects'> {
  const object = reader.get('objects', keyOf(ref));
  if (!object) throw notFound(ref);
  // A status is not the writer's to send, so a change of that alone is no conflict.
  const version = Number(seen.resourceVersion ?? object.version);
  // A lifted suspension leaves no row behind, so a watch may have shown a Cluster at a version that no row has.
  const latest = () => (isCluster(object.body) ? reader.version : objectView(reader, object).version);
  if ((seen.uid ?? object.uid) === object.uid && version >= object.version && version <= latest()) return object;
  throw new Fault(
    'Conflict',
    `${describeRef(ref)} has been modified since it was read. Read it again, and repeat the change.`,
  );
}

/** Those of Kubernetes, which spell no word. */
const suffixCharacters = 'bcdfghjklmnpqrstvwxz2456789';

/** The name fits into 63 characters, which is all that many kinds allow. */
function withGeneratedName(value: Json): Json {
  const prefix = stringAt(value, 'metadata', 'generateName');
  if (!isJsonObject(value) || !prefix || stringAt(value, 'metadata', 'name')) return value;
  const suffix = Array.from({ length: 5 }, () => suffixCharacters[randomInt(suffixCharacters.length)]).join('');
  return { ...value, metadata: { ...mapAt(value, 'metadata'), name: prefix.slice(0, 58) + suffix } };
}

export function create(transaction: Transaction, route: Route, value: Json): Saved {
  const { draft } = transaction;
  const named = withGeneratedName(value);
  const admitted = admitAt(draft, route, named);
  if (!draft.get('objects', admitted.key)) return submit(transaction, admitted);
  if (named !== value) return create(transaction, route, value);
  throw new Fault('AlreadyExists', `${describeRef(refOf(admitted.body))} already exists`);
}

/** @param patch What made `value` of the object as a read shows it, if that is how it came about. */
export function replace(transaction: Transaction, route: Route, value: Json, patch?: Json): Saved {
  const { draft } = transaction;
  // The hub's own record of managers does not count towards an object's limits.
  const admitted = admitAt(draft, route, isJsonObject(value) ? omitAt(value, ['metadata'], ['managedFields']) : value);
  const current = requireCurrent(draft, refOf(admitted.body), admitted);
  const before = sentManagers(value, draft, current);
  // `kubectl replace` adds a resource version to a file, which does not make it a copy of what was read.
  const readFromServer = admitted.uid !== undefined || patch !== undefined;
  return submit(transaction, { ...admitted, uid: current.uid, readFromServer, patch, claim: before && { before } });
}
