import { compareText, isJsonObject, mapAt, omit, sameJson, Schema, stringifyJson, valueAt } from '@flotilla/core';
import type { Json, JsonObject } from '@flotilla/core';
import { fieldsOf, type Fields } from './field-set.ts';

/** A field of a map or an item of a list, which can have an owner of its own. */
interface Part {
  value: Json;
  schema: Schema;
  /** The schema declares this field. Setting something within a declared field does not take ownership of the field itself. */
  isDeclared: boolean;
}

/** How `managedFields` names each item of this list. undefined if the list is atomic. */
export function itemStepper(schema: Schema): ((item: Json) => string) | undefined {
  const keys = schema.listKeys;
  if (keys === undefined || keys === 'atomic') return undefined;
  if (keys === 'value') return (item) => `v:${stringifyJson(item)}`;
  const sorted = keys.toSorted(compareText);
  return (item) =>
    `k:${stringifyJson(Object.fromEntries(sorted.map((key) => [key, valueAt(item, key) ?? schema.item.field(key).default])))}`;
}

export function isGranularMap(value: Json | undefined, schema: Schema): value is JsonObject {
  return isJsonObject(value) && !schema.isAtomicMap;
}

/** The parts of a value, by their names in `managedFields`. undefined if the value is owned as a whole. */
function partsOf(value: Json | undefined, schema: Schema): Map<string, Part> | undefined {
  const parts = new Map<string, Part>();
  if (isGranularMap(value, schema)) {
    for (const [key, child] of Object.entries(value)) {
      if (child !== undefined)
        parts.set(`f:${key}`, { value: child, schema: schema.field(key), isDeclared: schema.hasField(key) });
    }
    return parts;
  }
  const stepOf = Array.isArray(value) && itemStepper(schema);
  if (!stepOf) return undefined;
  for (const item of value) {
    const step = stepOf(item);
    const sameKey = parts.get(step);
    // Items that share a key, as two variables of one name may, count as one value.
    if (sameKey) parts.set(step, { value: [sameKey.value, item], schema: Schema.unknown, isDeclared: false });
    else
      parts.set(step, { value: item, schema: step.startsWith('v:') ? Schema.atomic : schema.item, isDeclared: false });
  }
  return parts;
}

function fieldsIn({ value, schema, isDeclared }: Part, withParents: boolean): Fields {
  const parts = partsOf(value, schema);
  if (!parts) return {};
  const isIn = withParents || !isDeclared || (parts.size === 0 && !Array.isArray(value));
  return fieldsOf(
    isIn,
    [...parts].map(([step, part]) => [step, fieldsIn(part, withParents)]),
  );
}

/** The metadata that has an owner. The rest says which object it is, or is the server's. */
const ownedMetadata = ['annotations', 'finalizers', 'generateName', 'labels', 'ownerReferences'];

/** Gathers the fields of one or two versions of an object. Its kind, its name and `metadata` itself have no owner. */
function overObject(
  bodies: readonly JsonObject[],
  schema: Schema,
  fieldsAt: (values: (Json | undefined)[], schema: Schema, isDeclared: boolean) => Fields,
): Fields {
  const within = (maps: readonly JsonObject[], keys: readonly string[], inner: Schema, isDeclared: boolean) =>
    keys.map((key): [string, Fields] => {
      const values = maps.map((map) => valueAt(map, key));
      return [`f:${key}`, fieldsAt(values, inner.field(key), isDeclared || inner.hasField(key))];
    });
  const keys = new Set(bodies.flatMap((body) => Object.keys(omit(body, ['apiVersion', 'kind', 'metadata', 'status']))));
  const metadata = bodies.map((body) => mapAt(body, 'metadata'));
  return fieldsOf(false, [
    ['f:metadata', fieldsOf(false, within(metadata, ownedMetadata, schema.field('metadata'), true))],
    ...within(bodies, [...keys], schema, false),
  ]);
}

/** The fields that a writer owns after creating this object or, with `applied`, after applying it server-side. */
export function objectFields(body: JsonObject, root: Schema, applied: boolean): Fields {
  return overObject([body], root, ([value], schema, isDeclared) =>
    value === undefined ? undefined : fieldsIn({ value, schema, isDeclared }, !applied),
  );
}

function written(before: Json | undefined, after: Json | undefined, schema: Schema, withChanged: boolean): Fields {
  if (after === undefined || before === after) return undefined;
  if (before === undefined) return fieldsIn({ value: after, schema, isDeclared: false }, true);
  const [was, is] = [partsOf(before, schema), partsOf(after, schema)];
  return fieldsOf(
    withChanged && !(was && is) && !sameJson(before, after),
    [...(is ?? [])].map(([step, part]) => [step, written(was?.get(step)?.value, part.value, part.schema, withChanged)]),
  );
}

/** `changed` has the fields that were added, or given another value. */
export function compare(before: JsonObject, after: JsonObject, root: Schema): { changed: Fields; removed: Fields } {
  return {
    changed: overObject([before, after], root, ([was, is], schema) => written(was, is, schema, true)),
    removed: overObject([before, after], root, ([was, is], schema) => written(is, was, schema, false)),
  };
}
