import {
  copyPath,
  fieldOwners,
  isJsonObject,
  lastAppliedAnnotation,
  mapAt,
  omit,
  ownedPaths,
  parseJson,
  stringAt,
} from '@flotilla/core';
import type { JsonObject, Schema } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';
import { fieldManager } from '../member/ownership.ts';

/** What kubectl applied last, and with it the annotation itself: it would go stale, and may hold a Secret's values. */
function appliedByKubectl(live: JsonObject): JsonObject[] {
  const text = stringAt(live, 'metadata', 'annotations', lastAppliedAnnotation);
  if (text === undefined) return [];
  const annotation = { metadata: { annotations: { [lastAppliedAnnotation]: text } } };
  try {
    const applied = parseJson(text);
    if (!isJsonObject(applied)) return [annotation];
    const { labels, annotations } = mapAt(applied, 'metadata');
    const data = applied.stringData ? [{ data: applied.stringData }] : [];
    return [annotation, { ...omit(applied, ['status']), metadata: { labels, annotations } }, ...data];
  } catch {
    return [annotation];
  }
}

/** Where the record is lost, the member still knows which fields Flotilla wrote. */
function writtenByFlotilla(live: JsonObject, schema: Schema): JsonObject {
  const paths = fieldOwners(live)
    .filter(({ manager }) => manager === fieldManager)
    .flatMap(ownedPaths);
  return paths.reduce<JsonObject>((found, path) => mapAt(copyPath(found, live, path, schema, true)), {});
}

/** The manifests that may have put fields on the object. A field of theirs that the Work lacks is to go. */
export function earlierManifests(
  { applied, attempted = [] }: ObjectRecord,
  live: JsonObject,
  schema: Schema,
): JsonObject[] {
  return [
    ...attempted,
    ...(applied ? [applied.manifest] : [writtenByFlotilla(live, schema), ...appliedByKubectl(live)]),
  ];
}
