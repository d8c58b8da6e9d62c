import {
  isJsonObject,
  lastAppliedAnnotation,
  limits,
  mergePatch,
  nestsDeeperThan,
  omitAt,
  lastAppliedIn,
  stringAt,
  stringifyJson,
  withSortedKeys,
} from '@flotilla/core';
import type { Json, JsonObject, Schema } from '@flotilla/core';
import { difference, union, type Fields } from '../managed-fields/field-set.ts';
import { compare, objectFields } from '../managed-fields/parts.ts';

/* The last-applied annotation lets an object move between client-side and server-side `kubectl apply`. */

/** The field manager of `kubectl apply --server-side`. */
export const kubectlManager = 'kubectl';

const annotationOf = (body: JsonObject) => stringAt(body, 'metadata', 'annotations', lastAppliedAnnotation);

function lastApplied(body: JsonObject): JsonObject | undefined {
  const applied = lastAppliedIn(body);
  return isJsonObject(applied) && !nestsDeeperThan(applied, limits.objectDepth) ? applied : undefined;
}

/** The file that a client-side apply is applying with this write, if it is one. */
export function newlyApplied(sent: JsonObject, stored: JsonObject): JsonObject | undefined {
  return annotationOf(sent) === annotationOf(stored) ? undefined : lastApplied(sent);
}

/** The fields that still have the values that kubectl gave them. */
export function appliedByClient(live: JsonObject, schema: Schema): Fields {
  const applied = lastApplied(live);
  if (!applied) return undefined;
  const { changed, removed } = compare(applied, live, schema);
  return difference(objectFields(applied, schema, true), union([changed, removed]));
}

/** Keeps an existing annotation true, so that a later client-side apply removes the right fields. */
export function withLastApplied(body: JsonObject, config: JsonObject): Json {
  if (!annotationOf(body)) return body;
  const text = stringifyJson(withSortedKeys(omitAt(config, ['metadata', 'annotations'], [lastAppliedAnnotation])));
  return mergePatch(body, { metadata: { annotations: { [lastAppliedAnnotation]: `${text}\n` } } });
}
