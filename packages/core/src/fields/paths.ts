import { omit } from '../json/edit.ts';
import { sameJson } from '../json/equal.ts';
import { pointerSteps } from '../json/patch.ts';
import { stringifyJson } from '../json/text.ts';
import { formatPath, type FieldPath } from '../field-path.ts';
import { isJsonObject, valueAt, type Json, type JsonObject } from '../json/value.ts';
import { Schema } from './schema.ts';

/** An item of a list, by its key fields (null for one that it lacks) or by its whole value. */
export type ItemStep = { keys: JsonObject } | { value: Json };

export type ItemNamer = (item: Json) => ItemStep;

/** A path that finds the same field in two versions of an object, however their lists are ordered. */
export type KeyedPath = readonly (string | number | ItemStep)[];

/** If a custom resource's schema declares no list key, the first of these that tells the items apart is used. */
const usualKeys = ['name', 'containerPort', 'mountPath'];

function stepFor(item: Json, keys: string[] | 'value', schema: Schema): ItemStep {
  if (keys === 'value') return { value: item };
  return {
    keys: Object.fromEntries(keys.map((key) => [key, valueAt(item, key) ?? schema.item.field(key).default ?? null])),
  };
}

/** Names a list's items by the keys that its schema declares. Two items may get the same name. */
export function declaredNamer(schema: Schema): ItemNamer | undefined {
  const keys = schema.listKeys;
  return keys === undefined || keys === 'atomic' ? undefined : (item) => stepFor(item, keys, schema);
}

/** Names the items of these versions of one list uniquely. Undefined if only their positions tell them apart. */
export function itemNamer(lists: readonly Json[][], schema: Schema, inferKeys: boolean): ItemNamer | undefined {
  const declared = schema.listKeys;
  if (declared === 'atomic' || (!declared && !inferKeys)) return undefined;
  const items = lists.flat();
  const isUsed = (key: string) => schema.item.hasField(key) || items.some((item) => valueAt(item, key) !== undefined);
  const inferable = !declared && items.every(isJsonObject) ? usualKeys.filter(isUsed) : [];
  const candidates = declared ? [declared] : inferable.map((key) => [key]);
  const keys = candidates.find((candidate) =>
    lists.every(
      (list) => new Set(list.map((item) => stringifyJson(stepFor(item, candidate, schema)))).size === list.length,
    ),
  );
  return keys && ((item) => stepFor(item, keys, schema));
}

export function toKeyedPath(path: FieldPath, root: Json | undefined, schema: Schema): KeyedPath {
  const [step, ...rest] = path;
  if (step === undefined) return [];
  const child = valueAt(root, step);
  if (typeof step === 'string') return [step, ...toKeyedPath(rest, child, schema.field(step))];
  const named = Array.isArray(root) && child !== undefined ? itemNamer([root], schema, true)?.(child) : undefined;
  return [named ?? step, ...toKeyedPath(rest, child, schema.item)];
}

function indexIn(list: Json[], step: number | ItemStep, schema: Schema): number {
  if (typeof step === 'number') return step < list.length ? step : -1;
  const keys = 'keys' in step ? Object.keys(step.keys) : 'value';
  return list.findIndex((item) => sameJson(stepFor(item, keys, schema), step));
}

/**
 * A copy of `target` with the value that `source` has at `path`. If `source` lacks the field, the copy does too.
 * @param makeItems Whether to create missing list items on the path. If false, a missing item leaves `target` unchanged.
 */
export function copyPath(
  target: Json | undefined,
  source: Json | undefined,
  path: KeyedPath,
  schema: Schema,
  makeItems = false,
): Json | undefined {
  const [step, ...rest] = path;
  if (step === undefined) return source;
  if (typeof step === 'string') {
    const [map, before] = [isJsonObject(target) ? target : {}, valueAt(target, step)];
    const after = copyPath(before, valueAt(source, step), rest, schema.field(step), makeItems);
    if (after === before) return target;
    return after === undefined ? omit(map, [step]) : { ...map, [step]: after };
  }
  const [list, from] = [Array.isArray(target) ? target : [], Array.isArray(source) ? source : []];
  const [at, sourceAt] = [indexIn(list, step, schema), indexIn(from, step, schema)];
  if (sourceAt === -1) return rest.length === 0 && at !== -1 ? list.toSpliced(at, 1) : target;
  if (at === -1 && rest.length > 0 && !makeItems) return target;
  const stub = typeof step === 'object' && 'keys' in step ? step.keys : undefined;
  const item = copyPath(list[at] ?? stub, from[sourceAt], rest, schema.item, makeItems) ?? null;
  return at === -1 ? list.toSpliced(sourceAt, 0, item) : list.with(at, item);
}

export function withoutPath(root: Json | undefined, [step, ...rest]: KeyedPath, schema: Schema): Json | undefined {
  if (step === undefined) return undefined;
  if (typeof step === 'string') {
    if (!isJsonObject(root) || !Object.hasOwn(root, step)) return root;
    const child = withoutPath(root[step], rest, schema.field(step));
    return child === undefined ? omit(root, [step]) : { ...root, [step]: child };
  }
  const at = Array.isArray(root) ? indexIn(root, step, schema) : -1;
  if (!Array.isArray(root) || at === -1) return root;
  const item = withoutPath(root[at], rest, schema.item);
  return item === undefined ? root.toSpliced(at, 1) : root.with(at, item);
}

/** `spec.containers[name=app].image` */
export function formatKeyedPath(path: KeyedPath): string {
  const text = (value: Json | undefined) => (typeof value === 'string' ? value : stringifyJson(value ?? null));
  const pairs = (keys: JsonObject) => Object.entries(keys).map(([key, value]) => `${key}=${text(value)}`);
  const itemText = (step: ItemStep) => ('value' in step ? `=${text(step.value)}` : pairs(step.keys).join(','));
  return formatPath(path.map((step) => (typeof step === 'object' ? itemText(step) : step)));
}

/** The path that a JSON pointer (RFC 6901) names in this value. Undefined if there is no value there. */
export function resolvePointer(pointer: string, root: Json): FieldPath | undefined {
  const path: (string | number)[] = [];
  for (const token of pointerSteps(pointer)) {
    const isIndex = Array.isArray(valueAt(root, ...path)) && /^\d+$/.test(token);
    path.push(isIndex ? Number(token) : token);
  }
  return valueAt(root, ...path) === undefined ? undefined : path;
}

/** The value at a path written by `formatKeyedPath`. Undefined if a list on the path has keys that only a schema knows. */
export function valueAtField(value: Json | undefined, field: string, path: KeyedPath = []): Json | undefined {
  const here = formatKeyedPath(path);
  if (here === field) return value;
  if (!field.startsWith(here)) return undefined;
  const nameOf = Array.isArray(value) ? itemNamer([value], Schema.unknown, true) : undefined;
  const children = Array.isArray(value)
    ? value.map((item, index) => [nameOf?.(item) ?? index, item] as const)
    : Object.entries(isJsonObject(value) ? value : {});
  return children.map(([step, child]) => valueAtField(child, field, [...path, step])).find((one) => one !== undefined);
}
