import {
  formatKeyedPath,
  invalidField,
  isEmpty,
  isJsonObject,
  mapAt,
  parseFieldsV1Key,
  sameJson,
  valueAt,
} from '@flotilla/core';
import type { FieldManager, Json, JsonObject, KeyedPath, Schema } from '@flotilla/core';
import { requireNoConflicts } from '../managed-fields/conflicts.ts';
import { difference, isMember, union, type Fields } from '../managed-fields/field-set.ts';
import { isSameManager, type Manager } from '../managed-fields/managers.ts';
import { compare, isGranularMap, itemStepper, objectFields } from '../managed-fields/parts.ts';
import { handOver } from '../managed-fields/update.ts';

export interface ServerSideApply {
  live: JsonObject;
  managers: readonly Manager[];
  /** All the fields on which the applier has an opinion. */
  config: JsonObject;
  applier: FieldManager;
  schema: Schema;
  force: boolean;
  /** Fields that the applier may take from other managers without force. */
  unforced?: Fields;
}

/** Server-side apply: sets the fields of `config`, and removes those that the applier has dropped and no other owns. */
export function applyConfig({ live, managers, config, applier, schema, force, unforced }: ServerSideApply) {
  const earlier = managers.find((entry) => isSameManager(entry, applier));
  const others = managers.filter((entry) => entry !== earlier);
  const own = objectFields(config, schema, true);
  const owned = union([own, ...others.map(({ fields }) => fields)]);

  const merged = mergeMap(live, config, schema, []);
  // The second merge puts back an empty map that is applied, as in `emptyDir: {}`.
  const body = mergeMap(pruneMap(merged, earlier?.fields, owned, schema), config, schema, []);
  const { changed, removed } = compare(live, body, schema);
  if (!force) requireNoConflicts(others, difference(changed, unforced));

  const touched = union([changed, removed]);
  const writer = earlier && !touched && sameJson(earlier.fields, own) ? earlier : applier;
  return { body, managers: handOver(managers, writer, own, touched) };
}

function mergeValue(live: Json | undefined, wanted: Json, schema: Schema, path: KeyedPath): Json | undefined {
  if (isGranularMap(wanted, schema)) return mergeMap(mapAt(live), wanted, schema, path);
  const stepOf = itemStepper(schema);
  if (stepOf && Array.isArray(wanted)) return mergeList(Array.isArray(live) ? live : [], wanted, stepOf, schema, path);
  if (wanted !== null) return wanted;
  // A null leaves a map or a list alone, since others may own parts of it. In a built-in kind it means an absent field.
  if (isGranularMap(live, schema) || (stepOf && Array.isArray(live))) return live;
  return schema.isTyped ? undefined : null;
}

function mergeMap(live: JsonObject, wanted: JsonObject, schema: Schema, path: KeyedPath): JsonObject {
  const merged = new Map(Object.entries(live));
  for (const [key, value] of Object.entries(wanted)) {
    if (value === undefined) continue;
    const result = mergeValue(merged.get(key), value, schema.field(key), [...path, key]);
    if (result === undefined) merged.delete(key);
    else merged.set(key, result);
  }
  return Object.fromEntries(merged);
}

/** The applied items come in their order. Each of the others stays before the applied item that it preceded. */
function mergeList(live: Json[], wanted: Json[], stepOf: (item: Json) => string, schema: Schema, path: KeyedPath) {
  const wantedItems = new Map<string, Json>();
  for (const item of wanted) {
    const step = stepOf(item);
    const refuse = (cause: string) => invalidField('The applied object', [], `${formatKeyedPath(path)}: ${cause}`);
    if (step === 'k:{}') throw refuse(`each item needs ${[schema.listKeys].flat().join(' and ')}`);
    if (wantedItems.has(step)) throw refuse(`${formatKeyedPath([parseFieldsV1Key(step)])} is there twice; remove one`);
    wantedItems.set(step, item);
  }
  const queue = live.map((item) => ({ step: stepOf(item), item })).reverse();
  const liveItems = new Map(queue.map(({ step, item }) => [step, item]));
  const shared = [...wantedItems.keys()].filter((step) => liveItems.has(step)).reverse();

  const merged: Json[] = [];
  const takeOthers = () => {
    for (let next = queue.at(-1); next && next.step !== shared.at(-1); next = queue.at(-1)) {
      if (!wantedItems.has(next.step)) merged.push(next.item);
      queue.pop();
    }
  };
  for (const [step, item] of wantedItems) {
    takeOthers();
    if (step === shared.at(-1)) shared.pop();
    merged.push(mergeValue(liveItems.get(step), item, schema.item, [...path, parseFieldsV1Key(step)]) ?? item);
  }
  takeOthers();
  return merged;
}

function pruneValue(value: Json, earlier: Fields, owned: Fields, schema: Schema): Json {
  if (!earlier) return value;
  if (isGranularMap(value, schema)) return pruneMap(value, earlier, owned, schema);
  const stepOf = Array.isArray(value) && itemStepper(schema);
  if (!stepOf) return value;
  return value.flatMap((item) => {
    const step = stepOf(item);
    // An item is removed when its only owner drops it, even if another manager has set a field in it.
    if (isMember(earlier[step]) && !isMember(owned?.[step])) return [];
    const pruned = pruneValue(item, earlier[step], owned?.[step], schema.item);
    return [withKeysOf(item, pruned, schema)];
  });
}

/** An item that stays in a list keeps its merge keys. */
function withKeysOf(item: Json, pruned: Json, { listKeys }: Schema): Json {
  if (!Array.isArray(listKeys) || !isJsonObject(pruned)) return pruned;
  const lost = listKeys.filter((key) => valueAt(pruned, key) !== valueAt(item, key));
  return { ...pruned, ...Object.fromEntries(lost.map((key) => [key, valueAt(item, key)])) };
}

/** Removes the fields that the applier has dropped. A map that this empties goes too, such as a probe without its handler. */
function pruneMap(map: JsonObject, earlier: Fields, owned: Fields, schema: Schema): JsonObject {
  const entries = Object.entries(map).flatMap(([key, value]): [string, Json][] => {
    const [was, is] = [earlier?.[`f:${key}`], owned?.[`f:${key}`]];
    if (value === undefined || (was && !is)) return [];
    const pruned = pruneValue(value, was, is, schema.field(key));
    return isEmpty(pruned) && !isEmpty(value) ? [] : [[key, pruned]];
  });
  return Object.fromEntries(entries);
}
