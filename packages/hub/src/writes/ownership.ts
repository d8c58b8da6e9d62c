import { isJsonObject, sameJson, valueAt, type Json } from '@flotilla/core';
import type { Ownership } from '@flotilla/store';

/** The outermost paths at which two values differ. A list counts as one value. */
function changedPaths(before: Json | undefined, after: Json | undefined, path: string[] = []): string[][] {
  if (!isJsonObject(before) || !isJsonObject(after)) return sameJson(before, after) ? [] : [path];
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].flatMap((key) => changedPaths(valueAt(before, key), valueAt(after, key), [...path, key]));
}

const isWithin = (path: string[], outer: string[]) => outer.every((step, at) => path[at] === step);

export interface OwnershipChange {
  ownership: Ownership;
  /** The fields that this write changed, and that another writer had changed before. */
  taken: Ownership;
}

/** Gives the writer the fields that it changed. Whoever creates an object owns its root, and so all that nobody else does. */
export function recordOwnership(
  ownership: Ownership,
  manager: string,
  before: Json | undefined,
  after: Json,
): OwnershipChange {
  const [creator = { manager, paths: [[]] }, ...editors] = ownership;
  if (manager === creator.manager && editors.length === 0) return { ownership: [creator], taken: [] };

  const changed = changedPaths(before, after);
  const isReplaced = (path: string[]) => changed.some((outer) => isWithin(path, outer));
  const kept = editors
    .map((entry) => ({ ...entry, paths: entry.paths.filter((path) => !isReplaced(path)) }))
    .filter(({ paths }) => paths.length > 0);
  const others = kept.filter((entry) => entry.manager !== manager);
  const isOthers = (path: string[]) => others.some(({ paths }) => paths.some((outer) => isWithin(path, outer)));
  const gained = changed.filter(
    (path) => valueAt(after, ...path) !== undefined && (manager !== creator.manager || isOthers(path)),
  );
  const own = { manager, paths: [...(kept.find((entry) => entry.manager === manager)?.paths ?? []), ...gained] };
  return {
    ownership: [creator, ...others, ...(own.paths.length > 0 ? [own] : [])],
    taken: takenFrom(editors, manager, changed, before),
  };
}

/** Other editors' fields that lie within a changed path, and the changed paths that lay within their fields. */
function takenFrom(editors: Ownership, manager: string, changed: string[][], before: Json | undefined): Ownership {
  const held = editors.flatMap((entry) => entry.paths);
  const isDirectlyWithin = (path: string[], outer: string[]) =>
    isWithin(path, outer) && !held.some((nearer) => nearer.length > outer.length && isWithin(path, nearer));
  const overwritten = changed.filter((path) => valueAt(before, ...path) !== undefined);
  const lost = (own: string[]) =>
    changed.some((outer) => isWithin(own, outer)) ? [own] : overwritten.filter((path) => isDirectlyWithin(path, own));
  return editors
    .filter((entry) => entry.manager !== manager)
    .map((entry) => ({ ...entry, paths: entry.paths.flatMap(lost) }))
    .filter(({ paths }) => paths.length > 0);
}
