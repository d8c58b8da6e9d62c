import { isJsonObject, sameJson, toKeyedPath, valueAt } from '@flotilla/core';
import type { FieldPath, Json, KeyedPath, Schema } from '@flotilla/core';

export function schemaAt(schema: Schema, path: KeyedPath): Schema {
  return path.reduce((parent, step) => (typeof step === 'string' ? parent.field(step) : parent.item), schema);
}

/** Turns a path by list keys into a path by indexes. Undefined if anything but the last field is missing. */
export function locateIn(root: Json | undefined, [step, ...rest]: KeyedPath, schema: Schema): FieldPath | undefined {
  if (step === undefined) return [];
  if (typeof step === 'string' ? !isJsonObject(root) : !Array.isArray(root)) return undefined;
  const items = Array.isArray(root) ? root : [];
  const position =
    typeof step === 'object' ? items.findIndex((_, at) => sameJson(toKeyedPath([at], items, schema), [step])) : step;
  const below = position !== -1 && locateIn(valueAt(root, position), rest, schemaAt(schema, [step]));
  return below ? [position, ...below] : undefined;
}
