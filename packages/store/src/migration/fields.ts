import { isJsonObject, type Json, type JsonObject } from '@flotilla/core';

/** New field names, by the path in format 1. A path passes through lists, as in `editions.source`. */
export type Renames = Record<string, string>;

/** The objects at a path, through any lists on the way. */
export function objectsAt(value: Json | undefined, path: readonly string[]): JsonObject[] {
  if (Array.isArray(value)) return value.flatMap((item) => objectsAt(item, path));
  if (!isJsonObject(value)) return [];
  return path[0] === undefined ? [value] : objectsAt(value[path[0]], path.slice(1));
}

/** Renames in place and in the order given, so list a nested field before its parent. */
export function renameFields(value: JsonObject, renames: Renames = {}): JsonObject {
  for (const [path, name] of Object.entries(renames)) {
    const steps = path.split('.');
    const field = steps.pop() ?? '';
    for (const parent of objectsAt(value, steps).filter((one) => field in one)) {
      parent[name] = parent[field];
      delete parent[field];
    }
  }
  return value;
}
