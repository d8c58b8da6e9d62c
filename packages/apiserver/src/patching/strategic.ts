import { Fault, formatPath, isJsonObject, listAt, mapAt, omit, stringifyJson, valueAt } from '@flotilla/core';
import type { FieldPath, Json, JsonObject, Schema } from '@flotilla/core';

const orderPrefix = '$setElementOrder/';
const deletePrefix = '$deleteFromPrimitiveList/';

interface Place {
  schema: Schema;
  path: FieldPath;
}

/** All that a patch says about one list. */
interface ListPatch {
  items: Json[];
  order: Json[] | undefined;
  deleted: Json[];
}

function malformed(path: FieldPath, cause: string): Fault {
  return new Fault('BadRequest', `The patch is malformed at ${formatPath(path) || 'its top'}: ${cause}.`);
}

/** Applies a strategic merge patch, with the directives `$patch`, `$retainKeys` and the two for lists. */
export function strategicPatch(target: JsonObject, patch: JsonObject, schema: Schema): Json {
  return patchMap(target, patch, { schema, path: [] }) ?? {};
}

function listIn(patch: JsonObject, key: string, path: FieldPath): Json[] | undefined {
  const value = valueAt(patch, key);
  if (value === undefined || Array.isArray(value)) return value;
  throw malformed(path, `${key} must be a list`);
}

/** The field that a key of a patch is about. */
function fieldOf(key: string): string {
  const prefix = [orderPrefix, deletePrefix].find((one) => key.startsWith(one));
  return key.slice(prefix?.length ?? 0);
}

function retained(target: JsonObject, patch: JsonObject, path: FieldPath): JsonObject {
  const listed = listIn(patch, '$retainKeys', path);
  if (!listed) return target;
  const keys = new Set([...listed, '$retainKeys']);
  const stray = Object.keys(patch).find((key) => patch[key] !== null && key === fieldOf(key) && !keys.has(key));
  if (stray !== undefined) throw malformed(path, `it sets ${stray}, which $retainKeys does not list`);
  return Object.fromEntries(Object.entries(target).filter(([key]) => keys.has(key)));
}

/** undefined if the patch deletes the map. */
function patchMap(target: JsonObject, patch: JsonObject, place: Place): JsonObject | undefined {
  const { schema, path } = place;
  if (patch.$patch === 'delete') return undefined;
  if (patch.$patch === 'replace') return patchMap({}, omit(patch, ['$patch']), place);
  if (patch.$patch !== undefined) throw malformed(path, '$patch must be replace or delete');

  const result = new Map(Object.entries(retained(target, patch, path)));
  for (const key of new Set(Object.keys(omit(patch, ['$retainKeys'])).map(fieldOf))) {
    const value = patchField(result.get(key), patch, key, { schema: schema.field(key), path: [...path, key] });
    if (value === undefined) result.delete(key);
    else result.set(key, value);
  }
  return Object.fromEntries(result);
}

function patchField(current: Json | undefined, patch: JsonObject, key: string, place: Place): Json | undefined {
  const { schema, path } = place;
  const value = valueAt(patch, key);
  if (value === null) return undefined;
  if (isJsonObject(value)) return patchMap(schema.patchStrategy === 'replace' ? {} : mapAt(current), value, place);
  if (value !== undefined && !Array.isArray(value)) return value;

  const [order, deleted] = [orderPrefix, deletePrefix].map((prefix) => listIn(patch, prefix + key, path));
  // kubectl orders only lists that it merges, and it may know a newer field than the hub does.
  if (schema.patchStrategy !== 'merge' && !order && !deleted) return value?.filter((item) => !directiveOf(item));
  const list = patchList(listAt(current), { items: value ?? [], order, deleted: deleted ?? [] }, place);
  return list.length > 0 ? list : undefined;
}

const directiveOf = (item: Json) => valueAt(item, '$patch');

function patchList(current: Json[], { items, order, deleted }: ListPatch, { schema, path }: Place): Json[] {
  const key = schema.mergeKey ?? Object.keys(mapAt(order, 0))[0];
  const idOf = (item: Json) => stringifyJson(key === undefined ? item : valueAt(item, key));
  for (const item of [...items, ...(order ?? [])]) {
    if (![undefined, 'delete', 'replace'].some((known) => known === directiveOf(item)))
      throw malformed(path, '$patch must be replace or delete');
    if (key !== undefined && directiveOf(item) !== 'replace' && valueAt(item, key) === undefined)
      throw malformed(path, `each item needs its merge key, ${key}`);
  }
  const patchItem = (target: Json | undefined, item: Json, index: number) =>
    isJsonObject(item) ? (patchMap(mapAt(target), item, { schema: schema.item, path: [...path, index] }) ?? {}) : item;

  const plain = items.filter((item) => directiveOf(item) === undefined);
  // With nothing to merge into, items that share a key stay apart, as one port number does for TCP and UDP.
  if (current.length === 0 || items.some((item) => directiveOf(item) === 'replace'))
    return plain.map((item, index) => patchItem(undefined, item, index));

  const gone = new Set([...deleted, ...items.filter((item) => directiveOf(item) === 'delete')].map(idOf));
  const merged = current.filter((item) => !gone.has(idOf(item)));
  const places = positions(merged.map(idOf));
  for (const [index, item] of plain.entries()) {
    const at = places.get(idOf(item)) ?? merged.length;
    places.set(idOf(item), at);
    merged[at] = patchItem(merged[at], item, index);
  }
  return ordered(merged, idOf, positions((order ?? plain).map(idOf)), positions(current.map(idOf)));
}

/** The first position of each ID. */
function positions(ids: string[]): Map<string, number> {
  return new Map(ids.map((id, index) => [id, index] as const).reverse());
}

/** The items that the patch names come in the patch's order. Any other item stays before the first named item that it preceded. */
function ordered(items: Json[], idOf: (item: Json) => string, wanted: Map<string, number>, old: Map<string, number>) {
  const ranked = items.map((item) => ({ item, rank: wanted.get(idOf(item)), was: old.get(idOf(item)) }));
  const named = ranked.filter(({ rank }) => rank !== undefined).sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
  const others = ranked.filter(({ rank }) => rank === undefined).reverse();
  const result: Json[] = [];
  const takeOthers = (before: number) => {
    for (let next = others.at(-1); next && (next.was ?? Number.MAX_VALUE) < before; next = others.at(-1)) {
      result.push(next.item);
      others.pop();
    }
  };
  for (const { item, was } of named) {
    takeOthers(was ?? 0);
    result.push(item);
  }
  takeOthers(Infinity);
  return result;
}
