import { sameJson, type FieldManager, type FieldSet, type Resource, type Schema } from '@flotilla/core';
import { difference, union } from './field-set.ts';
import { objectFields } from './parts.ts';

export interface OwnedObject {
  body: Resource;
  ownership: FieldManager[];
}

/** A field manager whose fields are spelt out. In the store they may be implied; see `toOwnership`. */
export interface Manager extends FieldManager {
  fields: FieldSet;
}

export function isSameManager(a: FieldManager, b: FieldManager): boolean {
  return a.manager === b.manager && a.applied === b.applied && a.subresource === b.subresource;
}

function fieldsOfNoOther(entry: FieldManager, all: readonly FieldManager[], body: Resource, schema: Schema) {
  const others = all.filter((other) => other !== entry).map(({ fields }) => fields);
  return difference(objectFields(body, schema, entry.applied ?? false), union(others));
}

export function managersOf({ ownership, body }: OwnedObject, schema: Schema): Manager[] {
  return ownership.flatMap((entry) => {
    const fields = entry.fields ?? fieldsOfNoOther(entry, ownership, body, schema);
    return fields ? { ...entry, fields } : [];
  });
}

/** The form for the store. The first manager usually owns all that no other owns, and then its fields are left out. */
export function toOwnership(managers: readonly Manager[], body: Resource, schema: Schema): FieldManager[] {
  const [first, ...others] = managers;
  if (!first) return [];
  const { fields, ...implied } = first;
  return [sameJson(fields, fieldsOfNoOther(first, managers, body, schema)) ? implied : first, ...others];
}
