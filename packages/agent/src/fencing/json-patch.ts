import { escapePointerStep, isJsonObject, mapAt, sameJson, valueAt, type Json, type JsonObject } from '@flotilla/core';

type Path = readonly string[];

/** The status belongs to other writers, metadata is compared field by field, and the others never change. */
const notContent = ['apiVersion', 'kind', 'metadata', 'status'];

const pointerTo = (path: Path) => path.map((step) => `/${escapePointerStep(step)}`).join('');
const keysOf = (...maps: JsonObject[]) => [...new Set(maps.flatMap(Object.keys))];

/** A `test` that the field is as in `seen`. Kubernetes takes a test for null to mean "is absent". */
export function isUnchanged(seen: JsonObject, path: Path): JsonObject {
  return { op: 'test', path: pointerTo(path), value: valueAt(seen, ...path) ?? null };
}

export function put(path: Path, value: Json | undefined): JsonObject {
  return value === undefined ? { op: 'remove', path: pointerTo(path) } : { op: 'add', path: pointerTo(path), value };
}

/** The innermost fields under `path` that differ. A list is one field. */
function changedPaths(before: JsonObject, after: JsonObject, path: Path): Path[] {
  const [was, is] = [valueAt(before, ...path), valueAt(after, ...path)];
  if (sameJson(was, is)) return [];
  if (!isJsonObject(was) || !isJsonObject(is)) return [path];
  return keysOf(was, is).flatMap((key) => changedPaths(before, after, [...path, key]));
}

/**
 * The JSON Patch from `before` to `after`. The patch fails if the object's content (such as `spec` or `data`), or a
 * metadata field that the patch changes, no longer equals `before`. It neither tests nor writes the status.
 */
export function patchBetween(before: JsonObject, after: JsonObject): JsonObject[] {
  const content = keysOf(before, after).filter((key) => !notContent.includes(key));
  const metadata = keysOf(mapAt(before, 'metadata'), mapAt(after, 'metadata'))
    .filter((key) => key !== 'managedFields')
    .flatMap((key) => changedPaths(before, after, ['metadata', key]));
  // Status writes change `managedFields`, so it cannot be tested. A write that omits the field keeps it.
  const managers = valueAt(after, 'metadata', 'managedFields')
    ? changedPaths(before, after, ['metadata', 'managedFields'])
    : [];
  const changed = [...content.flatMap((key) => changedPaths(before, after, [key])), ...metadata, ...managers];
  return [
    ...[...content.map((key) => [key]), ...metadata].map((path) => isUnchanged(before, path)),
    ...changed.map((path) => put(path, valueAt(after, ...path))),
  ];
}
