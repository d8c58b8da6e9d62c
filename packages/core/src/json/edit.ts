import { compareText } from '../wording.ts';
import { sameJson } from './equal.ts';
import { isJsonObject, valueAt, type Json, type JsonObject } from './value.ts';

/** Applies a JSON merge patch (RFC 7386). Neither argument is changed. */
export function mergePatch(target: Json | undefined, patch: Json): Json {
  if (!isJsonObject(patch)) return patch;
  const merged = new Map(isJsonObject(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

export function omit<V>(map: Record<string, V>, keys: readonly string[]): Record<string, V> {
  return Object.fromEntries(Object.entries(map).filter(([key]) => !keys.includes(key)));
}

/** A copy without these keys in the map at `path`. A map that becomes empty is removed too. */
export function omitAt(root: JsonObject, path: readonly string[], keys: readonly string[]): JsonObject {
  const [step, ...rest] = path;
  if (step === undefined) return keys.some((key) => Object.hasOwn(root, key)) ? omit(root, keys) : root;
  const child = valueAt(root, step);
  if (!isJsonObject(child)) return root;
  const pruned = omitAt(child, rest, keys);
  if (pruned === child) return root;
  return Object.keys(pruned).length === 0 ? omit(root, [step]) : { ...root, [step]: pruned };
}

/** The smallest JSON merge patch that turns `before` into `after`. */
export function mergePatchBetween(before: JsonObject, after: JsonObject): JsonObject {
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  const entries = [...keys].flatMap((key): [string, Json][] => {
    const [was, is] = [valueAt(before, key), valueAt(after, key)];
    if (sameJson(was, is)) return [];
    return [[key, isJsonObject(was) && isJsonObject(is) ? mergePatchBetween(was, is) : (is ?? null)]];
  });
  return Object.fromEntries(entries);
}

/** A copy whose text does not depend on the order in which keys were written. */
export function withSortedKeys(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => withSortedKeys(item) ?? null);
  if (!isJsonObject(value)) return value;
  const keys = Object.keys(value).sort(compareText);
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])]));
}
