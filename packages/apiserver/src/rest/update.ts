import { randomInt } from 'node:crypto';
import { describeRef, Fault, isJsonObject, mapAt, omitAt, refOf, stringAt } from '@flotilla/core';
import type { Json, ObjectRef } from '@flotilla/core';
import type { Admitted, CurrentObject, ObjectWriter, Written } from '../backend.ts';
import { noSuchPath } from '../http/server.ts';
import { sentManagers } from '../managed-fields/managed-fields.ts';
import { kindVersionOf } from '../schemas/definition.ts';
import { notFound, type Route } from './route.ts';

/** Admits a body, and refuses one that is not what its URL names. */
export function admitAt(writer: ObjectWriter, route: Route, value: Json): Admitted {
  const assume = { plural: route.plural, namespaced: route.namespace !== undefined };
  const admitted = writer.admit(value, route.namespace ?? '', assume);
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

/** Which object, and which version of it, the client says that it read. */
type Preconditions = { uid?: string | null; resourceVersion?: string | null };

export function preconditionsIn(value: Json): Preconditions {
  const read = (field: string) => stringAt(value, 'metadata', field) || undefined;
  return { uid: read('uid'), resourceVersion: read('resourceVersion') };
}

/** The object, if it is still the one that the client read. */
export function requireCurrent(writer: ObjectWriter, ref: ObjectRef, seen: Preconditions = {}): CurrentObject {
  const object = writer.get(ref);
  if (!object) throw notFound(ref);
  // Clients cannot write a status, so a change of the status alone is no conflict.
  const version = Number(seen.resourceVersion ?? object.version);
  const isCurrent = version === object.version || (version > object.version && version <= object.shownVersion());
  if ((seen.uid ?? object.uid) === object.uid && isCurrent) return object;
  throw new Fault(
    'Conflict',
    `${describeRef(ref)} has been modified since it was read. Read it again, and repeat the change.`,
  );
}

/** As in Kubernetes: no vowels, so that a suffix spells no word. */
const suffixCharacters = 'bcdfghjklmnpqrstvwxz2456789';

/** The name fits into 63 characters, which is all that many kinds allow. */
function withGeneratedName(value: Json): Json {
  const prefix = stringAt(value, 'metadata', 'generateName');
  if (!isJsonObject(value) || !prefix || stringAt(value, 'metadata', 'name')) return value;
  const suffix = Array.from({ length: 5 }, () => suffixCharacters[randomInt(suffixCharacters.length)]).join('');
  return { ...value, metadata: { ...mapAt(value, 'metadata'), name: prefix.slice(0, 58) + suffix } };
}

export function create(writer: ObjectWriter, route: Route, value: Json): Written {
  const named = withGeneratedName(value);
  const admitted = admitAt(writer, route, named);
  if (!writer.get(refOf(admitted.body))) return writer.save(admitted);
  if (named !== value) return create(writer, route, value);
  throw new Fault('AlreadyExists', `${describeRef(refOf(admitted.body))} already exists`);
}

/** @param patch The patch that produced `value`, if any. */
export function replace(writer: ObjectWriter, route: Route, value: Json, patch?: Json): Written {
  // `managedFields` is the server's record, so it does not count towards an object's size limit.
  const admitted = admitAt(writer, route, isJsonObject(value) ? omitAt(value, ['metadata'], ['managedFields']) : value);
  const current = requireCurrent(writer, refOf(admitted.body), admitted);
  const before = sentManagers(value, current, writer.schemaOf(kindVersionOf(current.body)));
  // `kubectl replace` adds a resource version to a file, which does not make it a copy of what was read.
  const readFromServer = admitted.uid !== undefined || patch !== undefined;
  return writer.save({ ...admitted, uid: current.uid, readFromServer, patch, managers: before && { before } });
}
