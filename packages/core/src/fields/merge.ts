import { sameJson } from '../json/equal.ts';
import { stringifyJson } from '../json/text.ts';
import { isJsonObject, valueAt, type Json, type JsonObject } from '../json/value.ts';
import { equivalent, isEmpty } from './equivalent.ts';
import { declaredNamer, itemNamer, type ItemNamer, type ItemStep, type KeyedPath } from './paths.ts';
import type { Schema } from './schema.ts';

/** One field that is not as wanted. Without `wanted`, the field is to be removed; without `actual`, it is missing. */
export interface Difference {
  path: KeyedPath;
  wanted?: Json;
  actual?: Json;
}

export interface MergeInput {
  /** What was applied before: one version, or several if it is unknown which of them reached the member. */
  earlier?: readonly JsonObject[];
  desired: JsonObject;
  live: JsonObject;
  schema: Schema;
  /** Also merge a list by a common key such as `name` if its schema declares none. */
  inferKeys: boolean;
  /** Differences that the server itself makes to these values. No write would remove them, so they are ignored. */
  accepted?: readonly Difference[];
  /** Whether another writer set this field, or one within it. Otherwise a field that was never applied is a server default. */
  isTheirs?: (path: KeyedPath) => boolean;
}

export interface Merged {
  /** The live object with the wanted fields set, the dropped fields removed, and other writers' fields kept. */
  object: JsonObject;
  differences: Difference[];
}

/** A three-way merge. Its `differences` are the only definition of when a live object differs from its manifest. */
export function merge(input: MergeInput): Merged {
  const { earlier = [], desired, live, schema } = input;
  const merger = new Merger(input);
  return { object: merger.map([...earlier], desired, live, { schema, path: [] }), differences: merger.differences };
}

interface Place {
  schema: Schema;
  path: KeyedPath;
}

const isSet = (value: Json | undefined): value is Json => value !== undefined && value !== null;

/** Two names for one field of a pod. The server fills in either from the other, and prefers the first. */
const accountFields = ['serviceAccountName', 'serviceAccount'];

/** An item's ID is its key as text. Built-in kinds allow duplicate keys, so each duplicate gains a `+`. */
function itemsById(list: Json[], nameOf: ItemNamer): Map<string, Json> {
  const items = new Map<string, Json>();
  for (const item of list) {
    let id = stringifyJson(nameOf(item));
    while (items.has(id)) id += '+';
    items.set(id, item);
  }
  return items;
}

class Merger {
  readonly differences: Difference[] = [];

  constructor(private readonly input: MergeInput) {}

  map(earlier: Json[], desired: JsonObject, live: JsonObject, { schema, path }: Place): JsonObject {
    const before = this.differences.length;
    const merged = new Map(Object.entries(live));
    const put = (key: string, value: Json | undefined) =>
      value === undefined ? merged.delete(key) : merged.set(key, value);
    for (const key of new Set([desired, ...earlier.filter(isJsonObject)].flatMap(Object.keys))) {
      const place = { schema: schema.field(key), path: [...path, key] };
      const applied = earlier.map((version) => valueAt(version, key)).filter(isSet);
      const [wanted, actual] = [valueAt(desired, key), valueAt(live, key)];
      if (isSet(wanted)) put(key, this.#value(applied, wanted, actual, place));
      else if (applied.length > 0 && isSet(actual)) put(key, this.#drop(applied, actual, place));
    }
    if (this.differences.length === before) return live;

    // A default that the server filled in for one choice, such as `rollingUpdate`, can make the next choice invalid.
    const isAnotherType = isSet(desired.type) && desired.type !== live.type;
    const isAnotherChoice =
      schema.isUnion && (isAnotherType || Object.keys(desired).some((key) => !isSet(valueAt(live, key))));
    const isAnotherAccount =
      !isSet(desired.serviceAccountName) &&
      accountFields.every((key) => schema.isTyped && schema.hasField(key)) &&
      accountFields.some((key) => merged.get(key) !== live[key]);
    for (const [key, actual] of merged) {
      const conflicts =
        (isAnotherChoice && isJsonObject(actual)) ||
        (isAnotherType && key === 'rollingUpdate') ||
        (isAnotherAccount && accountFields.includes(key));
      if (conflicts && !isSet(valueAt(desired, key))) put(key, this.#differ([...path, key], undefined, actual));
    }
    return Object.fromEntries(merged);
  }

  #value(earlier: Json[], wanted: Json, actual: Json | undefined, place: Place): Json | undefined {
    const { schema, path } = place;
    if (isJsonObject(wanted) && isJsonObject(actual) && !schema.isAtomicMap && !schema.valueFormat)
      return this.map(earlier, wanted, actual, place);
    const list =
      Array.isArray(wanted) && Array.isArray(actual) ? this.#list(earlier, wanted, actual, place) : undefined;
    return list ?? (equivalent(wanted, actual, schema) ? actual : this.#differ(path, wanted, actual));
  }

  /** Removes a dropped field. A map or keyed list loses only the applied entries. A struct also loses its defaults. */
  #drop(earlier: Json[], actual: Json, place: Place): Json | undefined {
    const { schema, path } = place;
    const before = this.differences.length;
    let rest: Json | undefined;
    if (Array.isArray(actual)) rest = this.#list(earlier, [], actual, place);
    else if (isJsonObject(actual) && !schema.isAtomicMap)
      rest = schema.isStruct ? this.#theirPart(earlier, actual, place) : this.map(earlier, {}, actual, place);
    if (rest !== undefined && !isEmpty(rest)) return rest;
    this.differences.length = before;
    return this.#differ(path, undefined, actual);
  }

  /** What other writers have set in a dropped struct. Undefined if that alone would not be a valid struct. */
  #theirPart(earlier: Json[], actual: JsonObject, place: Place): JsonObject | undefined {
    const { schema, path } = place;
    if (schema.valueFormat) return undefined;
    const rest = this.map(earlier, {}, actual, place);
    const kept = Object.keys(rest).filter((key) => this.input.isTheirs?.([...path, key]));
    return kept.length > 0 && schema.isValidWith(kept) ? rest : undefined;
  }

  /** Merges a list item by item. Undefined if the list has no keys, and so is atomic. */
  #list(earlier: Json[], wanted: Json[], actual: Json[], { schema, path }: Place): Json[] | undefined {
    const earlierLists = earlier.filter((version) => Array.isArray(version));
    const nameOf = declaredNamer(schema) ?? itemNamer([wanted, actual, ...earlierLists], schema, this.input.inferKeys);
    if (!nameOf) return undefined;
    const byId = (list: Json[]) => itemsById(list, nameOf);
    const [wantedItems, actualItems, earlierItems] = [byId(wanted), byId(actual), earlierLists.map(byId)];
    // Of two environment variables with one name the later wins, so another writer's duplicate of our item is removed.
    const isOurName = (item: Json) =>
      [wantedItems, ...earlierItems].some((items) => items.has(stringifyJson(nameOf(item))));
    const placeOf = (step: ItemStep) => ({ schema: schema.item, path: [...path, step] });
    const before = this.differences.length;

    // Each item of another writer stays after the item of ours that it follows now.
    const othersAfter = new Map<string | undefined, Json[]>();
    let anchor: string | undefined;
    for (const [id, item] of actualItems) {
      if (wantedItems.has(id)) anchor = id;
      else if (!isOurName(item) || this.#differ(placeOf(nameOf(item)).path, undefined, item) !== undefined) {
        othersAfter.set(anchor, [...(othersAfter.get(anchor) ?? []), item]);
      }
    }
    const merged = [...wantedItems].flatMap(([id, item]) => {
      const applied = earlierItems.map((items) => items.get(id)).filter(isSet);
      const value = this.#value(applied, item, actualItems.get(id), placeOf(nameOf(item)));
      return [...(value === undefined ? [] : [value]), ...(othersAfter.get(id) ?? [])];
    });

    const wantedOrder = [...wantedItems.keys()].filter((id) => actualItems.has(id));
    const actualOrder = [...actualItems.keys()].filter((id) => wantedItems.has(id));
    if (schema.listKeys !== 'value' && !sameJson(wantedOrder, actualOrder)) this.#differ(path, wanted, actual);
    return this.differences.length === before ? actual : [...(othersAfter.get(undefined) ?? []), ...merged];
  }

  /** Records a difference unless it is accepted, and returns the value that the field should have. */
  #differ(path: KeyedPath, wanted: Json | undefined, actual: Json | undefined): Json | undefined {
    const difference = { path, wanted, actual };
    if (this.input.accepted?.some((known) => sameJson(known, difference))) return actual;
    this.differences.push(difference);
    return wanted;
  }
}
