import { copyPath, mapAt, ownedPaths, type FieldOwner, type JsonObject, type Schema } from '@flotilla/core';

/** The live object with only the fields that these managers own. */
export function ownedPart(live: JsonObject, owners: readonly FieldOwner[], schema: Schema): JsonObject {
  return owners
    .flatMap(ownedPaths)
    .reduce<JsonObject>((found, path) => mapAt(copyPath(found, live, path, schema, true)), {});
}
