import { groupKindOf, sameJson, splitApiVersion, type Resource, type Schema } from '@flotilla/core';
import type { FieldManager, FieldSet, Reader, StoredObject } from '@flotilla/store';
import { schemaOf } from '../../../hub/src/schemas/lookup.ts';
import { difference, union } from './field-set.ts';
import { objectFields } from './parts.ts';

/** A stored entry with nothing left implied. */
export interface Manager extends FieldManager {
  fields: FieldSet;
}

export type ManagerId = Pick<FieldManager, 'manager' | 'applied' | 'subresource'>;

export function isSameManager(a: ManagerId, b: ManagerId): boolean {
  return a.manager === b.manager && a.applied === b.applied && a.subresource === b.subresource;
}

export function schemaFor(reader: Reader, body: Pick<Resource, 'apiVersion' | 'kind'>): Schema {
  return schemaOf(reader, groupKindOf(body), splitApiVersion(body.apiVersion).version);
}

function rest(entry: ManagerId, all: readonly FieldManager[], body: Resource, schema: Schema) {
  const others = all.filter((other) => other !== entry).map(({ fields }) => fields);
  return difference(objectFields(body, schema, entry.applied ?? false), union(others));
}

export function managersOf({ ownership, body }: Pick<StoredObject, 'ownership' | 'body'>, schema: Schema): Manager[] {
  return ownership.flatMap((entry) => {
    const fields = entry.fields ?? rest(entry, ownership, body, schema);
    return fields ? { ...entry, fields } : [];
  });
}

/** The first manager mostly has all that no other has. Left implied, that takes no room in the store. */
export function toOwnership(managers: readonly Manager[], body: Resource, schema: Schema): FieldManager[] {
  const [first, ...others] = managers;
  if (!first) return [];
  const { fields, ...implied } = first;
  return [sameJson(fields, rest(first, managers, body, schema)) ? implied : first, ...others];
}
