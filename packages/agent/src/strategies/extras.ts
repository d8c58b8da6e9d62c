import { declaredNamer, isJsonObject, itemNamer, mapAt, sameJson, valueAt } from '@flotilla/core';
import type { FieldPath, Json, JsonObject, KeyedPath, Schema } from '@flotilla/core';
import type { Comparison } from './strategy.ts';

/** A field or list item that an object has and its manifest lacks: another writer's, or a default. */
export interface Extra {
  /** The path by list indexes in the merged object, which is how a member's errors name a field. */
  at: FieldPath;
  path: KeyedPath;
  value: Json;
}

interface Place {
  at: FieldPath;
  path: KeyedPath;
  schema: Schema;
  /** Inside another writer's list item, only nested items are extras. Removing a field would change the item. */
  isInTheirItem: boolean;
}

/** The extras of the merged object, inner ones first. Top-level metadata and status never count. */
export function extrasOf({ desired, merged, schema }: Pick<Comparison, 'desired' | 'merged' | 'schema'>): Extra[] {
  const { metadata: _metadata, status: _status, ...content } = merged;
  return within(desired, content, { at: [], path: [], schema, isInTheirItem: false });
}

function within(wanted: Json | undefined, value: Json, place: Place): Extra[] {
  if (Array.isArray(value)) return amongItems(Array.isArray(wanted) ? wanted : [], value, place);
  return isJsonObject(value) ? amongFields(wanted, value, place) : [];
}

function amongFields(wanted: Json | undefined, map: JsonObject, { schema, isInTheirItem, ...outer }: Place): Extra[] {
  return Object.entries(map).flatMap(([key, value = null]) => {
    const at = [...outer.at, key];
    const path = [...outer.path, key];
    const ours = valueAt(wanted, key) ?? undefined;
    const inner = within(ours, value, { at, path, schema: schema.field(key), isInTheirItem });
    return ours === undefined && !isInTheirItem ? [...inner, { at, path, value }] : inner;
  });
}

function amongItems(wanted: Json[], list: Json[], { schema, ...outer }: Place): Extra[] {
  const nameOf = declaredNamer(schema) ?? itemNamer([wanted, list], schema, true);
  if (!nameOf && wanted.length > 0) return [];
  const unpaired = [...wanted];
  return list.flatMap((value, index) => {
    const step = nameOf?.(value) ?? index;
    const match = unpaired.findIndex((item) => sameJson(nameOf?.(item), step));
    const [ours] = match === -1 ? [] : unpaired.splice(match, 1);
    const at = [...outer.at, index];
    const path = [...outer.path, step];
    const inner = within(ours, value, { at, path, schema: schema.item, isInTheirItem: ours === undefined });
    return ours === undefined ? [...inner, { at, path, value }] : inner;
  });
}

export function encloses(outer: Extra, inner: Extra): boolean {
  return outer.at.every((step, depth) => step === inner.at[depth]);
}

export function withoutExtras(merged: JsonObject, extras: readonly Extra[]): JsonObject {
  const prune = (value: Json, some: readonly Extra[], depth: number): Json => {
    if (some.length === 0 || typeof value !== 'object' || value === null) return value;
    const kept = (step: string | number, child: Json): Json[] => {
      const below = some.filter(({ at }) => at[depth] === step);
      return below.some(({ at }) => at.length === depth + 1) ? [] : [prune(child, below, depth + 1)];
    };
    if (Array.isArray(value)) return value.flatMap((item, index) => kept(index, item));
    return Object.fromEntries(
      Object.entries(value).flatMap(([key, child = null]) => kept(key, child).map((rest) => [key, rest])),
    );
  };
  return mapAt(prune(merged, extras, 0));
}
