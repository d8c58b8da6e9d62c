import {
  Fault,
  isEmpty,
  isJsonObject,
  limits,
  mapAt,
  mergePatch,
  nestsDeeperThan,
  omit,
  valueAt,
} from '@flotilla/core';
import type { Json, JsonObject, ObjectRef, Schema } from '@flotilla/core';
import type { ObjectWriter, Written } from '../backend.ts';
import { isSet } from '../http/request.ts';
import { jsonPatch } from '../patching/json-patch.ts';
import { strategicPatch } from '../patching/strategic.ts';
import { kindVersionOf } from '../schemas/definition.ts';
import type { Route } from './route.ts';
import { replace, requireCurrent } from './update.ts';

const patchTypes = new Map<string, Patch['type']>([
  ['application/strategic-merge-patch+json', 'strategic'],
  ['application/merge-patch+json', 'merge'],
  ['application/json-patch+json', 'json'],
  ['application/apply-patch+yaml', 'apply'],
]);

export interface Patch {
  type: 'strategic' | 'merge' | 'json' | 'apply';
  body: Json;
  /** An apply takes the fields that others own. */
  force: boolean;
}

export function readPatch(mediaType: string, body: Json, query: URLSearchParams): Patch {
  const type = patchTypes.get(mediaType);
  if (!type) throw new Fault('UnsupportedMediaType', `A patch must be one of ${[...patchTypes.keys()].join(', ')}.`);
  if (nestsDeeperThan(body, limits.objectDepth))
    throw new Fault('Invalid', `The patch is nested more than ${limits.objectDepth} deep.`);
  if (type === 'apply' && !query.get('fieldManager'))
    throw new Fault('Invalid', 'A server-side apply needs the parameter fieldManager.');
  if (type !== 'apply' && query.has('force')) throw new Fault('Invalid', 'force is for a server-side apply alone.');
  return { type, body, force: isSet(query, 'force') };
}

/** For every type but a server-side apply, which needs to know who owns what. */
export function patched(target: JsonObject, { type, body }: Patch, schema: Schema): Json {
  if (type === 'json') return jsonPatch(target, body);
  if (!isJsonObject(body))
    throw new Fault('BadRequest', 'This patch must be a map. For a list of operations, use kubectl patch --type json.');
  return type === 'strategic' ? strategicPatch(target, body, schema) : mergePatch(target, body);
}

/** Drops `labels` or `annotations` if the patch removed the last entry, so that adding and removing a label changes nothing. */
function withoutEmptiedMetadata(value: Json, before: JsonObject): Json {
  const isEmptied = (field: string) =>
    isEmpty(valueAt(value, 'metadata', field)) && !isEmpty(valueAt(before, 'metadata', field));
  const emptied = ['labels', 'annotations'].filter(isEmptied);
  return isJsonObject(value) && emptied.length > 0
    ? { ...value, metadata: omit(mapAt(value, 'metadata'), emptied) }
    : value;
}

export function patch(writer: ObjectWriter, route: Route, ref: ObjectRef, change: Patch): Written {
  const current = requireCurrent(writer, ref).render();
  const schema = writer.schemaOf(kindVersionOf(current));
  // Without the merge keys, a patch of one item would replace its whole list.
  if (change.type === 'strategic' && !schema.isTyped) {
    throw new Fault(
      'UnsupportedMediaType',
      `A strategic merge patch is for built-in kinds, and ${ref.kind} is none. Use kubectl patch --type merge.`,
    );
  }
  return replace(writer, route, withoutEmptiedMetadata(patched(current, change, schema), current), change.body);
}
