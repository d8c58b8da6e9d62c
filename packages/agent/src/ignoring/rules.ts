import { copyPath, fieldOwners, mapAt, ownedPaths, resolvePointer, toKeyedPath } from '@flotilla/core';
import type { ApplyRules, JsonObject, KeyedPath, Resource, Schema } from '@flotilla/core';
import { jqPaths } from '../expressions/expressions.ts';
import { isIgnorable } from '../fields/ignorable.ts';

export interface Sides {
  desired: Resource;
  live: JsonObject;
  schema: Schema;
}

/** The fields that a policy's `ignoreDifferences` selects, in the manifest or in the live object. */
export async function pathsIgnoredBy(
  { ignoreDifferences }: ApplyRules,
  { desired, live, schema }: Sides,
): Promise<KeyedPath[]> {
  const paths: KeyedPath[] = [];
  for (const { jsonPointers, jqPathExpressions, managedFieldsManagers } of ignoreDifferences ?? []) {
    for (const pointer of jsonPointers ?? []) {
      // A list index refers to the manifest first. On the member, an injected item may have taken that index.
      const side = resolvePointer(pointer, desired) ? desired : live;
      const path = resolvePointer(pointer, side);
      if (path) paths.push(toKeyedPath(path, side, schema));
    }
    for (const expression of jqPathExpressions ?? []) {
      for (const side of [desired, live])
        paths.push(...(await jqPaths(expression, side)).map((path) => toKeyedPath(path, side, schema)));
    }
    paths.push(
      ...fieldOwners(live)
        .filter(({ manager }) => managedFieldsManagers?.includes(manager))
        .flatMap(ownedPaths),
    );
  }
  return paths.filter(isIgnorable);
}

/** The manifest with the live values at these paths. A field is ignored by asking for the value that it already has. */
export function withLiveValues({ desired, live, schema }: Sides, paths: readonly KeyedPath[]): Resource {
  const copied = paths.reduce<JsonObject>((target, path) => mapAt(copyPath(target, live, path, schema)), desired);
  const { apiVersion, kind, metadata } = desired;
  return { ...copied, apiVersion, kind, metadata: { ...mapAt(copied, 'metadata'), name: metadata.name } };
}
