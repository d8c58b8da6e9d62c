/**
 * The preconditions that make a member refuse a write if the object has changed since it was `seen`. Two forms:
 *
 * By version, tried first: the write names the object's UID and resourceVersion.
 *
 * By label: for an object whose status is written faster than a round trip, so that its version is always stale. Once
 * an object has the label `flotilla.dev/attempt`, each write gives the label a new random value. An unchanged label
 * therefore proves that this hub has not written since.
 */
import { isBuiltInGroup, isKind, kinds, mapAt, memberLabels, mergePatch } from '@flotilla/core';
import { markedObjectAnnotation, valueAt, type JsonObject } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import type { Request } from '../member/connection.ts';
import { kindOf, labelOf, nameOf, uidOf, versionOf, withMetadata } from '../member/metadata.ts';
import { fieldManager } from '../member/ownership.ts';
import { isUnchanged, patchBetween, put } from './json-patch.ts';

/** A write that is fenced by version. */
export interface FencedRequest extends Request {
  /** The same write, fenced by the attempt label. Returns undefined if the write has no such form. */
  byLabel?: (isDryRun: boolean) => Request | undefined;
}

const query = { fieldManager, fieldValidation: 'Strict' };
const attemptLabelPath = ['metadata', 'labels', memberLabels.attempt];

export const attemptLabelOf = (live: JsonObject) => labelOf(live, memberLabels.attempt);

const collectionOf = (path: string) => path.slice(0, path.lastIndexOf('/'));

/** Gives the attempt label a new value, unless the object has no such label or the write already changes it. */
function withNewAttemptLabel(body: JsonObject, seen: JsonObject): JsonObject {
  const [label, sent] = [attemptLabelOf(seen), valueAt(body, ...attemptLabelPath)];
  if (label === undefined || (sent !== undefined && sent !== label)) return body;
  return withMetadata(body, { labels: { ...mapAt(body, 'metadata', 'labels'), [memberLabels.attempt]: uuid() } });
}

function atVersion(body: JsonObject, seen: JsonObject): JsonObject {
  return withMetadata(withNewAttemptLabel(body, seen), { uid: uidOf(seen), resourceVersion: versionOf(seen) });
}

/** A JSON Patch that fails unless the object still has the same UID, hub marks and attempt label. */
function patchByLabel(path: string, seen: JsonObject, operations: JsonObject[]): Request {
  const identity = [
    ['metadata', 'uid'],
    ['metadata', 'annotations', markedObjectAnnotation],
    ...Object.values(memberLabels).map((label) => ['metadata', 'labels', label]),
  ];
  // A test inside a missing map would fail, so the map's absence is tested instead.
  const tested = identity.map((field) => (valueAt(seen, ...field.slice(0, -1)) ? field : field.slice(0, -1)));
  const tests = tested.map((field) => isUnchanged(seen, field));
  return { method: 'PATCH', path, query, operations: [...tests, ...operations] };
}

/** An apply to a built-in kind refuses unknown fields anyway, and Strict would make the member parse the body twice. */
function validationOfApply(body: JsonObject): string {
  return isBuiltInGroup(kindOf(body).group) ? 'Ignore' : 'Strict';
}

function apply(path: string, body: JsonObject): Request {
  return {
    method: 'PATCH',
    path,
    body,
    contentType: 'application/apply-patch+yaml',
    query: { fieldManager, fieldValidation: validationOfApply(body), force: 'true' },
  };
}

/**
 * Creates, or gets a 409 if the object exists: the member ignores the version for a new object, and no live object has
 * version 1. This is an apply because later applies could not remove fields that a POST created.
 */
export function fencedCreate(path: string, body: JsonObject): Request {
  return apply(path, withMetadata(body, { resourceVersion: '1' }));
}

/** Creates on a member that refuses server-side apply. Gets a 409 if the object exists. */
export function fencedPost(path: string, body: JsonObject): Request {
  return { method: 'POST', path: collectionOf(path), query, body };
}

/**
 * Gets a 409 if the object has been changed, deleted or replaced since it was seen.
 * @param merged The object as an apply would leave it. Without this, an apply cannot be fenced by label.
 */
export function fencedPatch(
  path: string,
  format: 'apply' | 'merge',
  body: JsonObject,
  seen: JsonObject,
  merged?: JsonObject,
): FencedRequest {
  const fenced = atVersion(body, seen);
  const becoming = (after: JsonObject) => patchByLabel(path, seen, patchBetween(seen, after));
  if (format === 'apply')
    return { ...apply(path, fenced), byLabel: () => merged && becoming(withNewAttemptLabel(merged, seen)) };
  const byLabel = () => becoming(mapAt(mergePatch(seen, fenced)));
  return { method: 'PATCH', path, query, body: fenced, contentType: 'application/merge-patch+json', byLabel };
}

export function fencedReplace(path: string, body: JsonObject, seen: JsonObject): FencedRequest {
  const fenced = atVersion(body, seen);
  const byLabel = () => patchByLabel(path, seen, patchBetween(seen, fenced));
  return { method: 'PUT', path, query, body: fenced, byLabel };
}

/** Sets a new attempt label on one of this hub's objects, which fences off every write still in flight. */
export function renewAttemptLabel(path: string, seen: JsonObject): Request {
  return patchByLabel(path, seen, [put(attemptLabelPath, uuid())]);
}

/**
 * A delete's preconditions can name only the UID and version. So the form by label is a `deletecollection` that selects
 * by name and attempt label. The UID precondition protects every other object, even if a proxy drops the selectors.
 */
export function fencedDelete(path: string, seen: JsonObject): FencedRequest {
  const uid = uidOf(seen);
  // Background propagation is spelled out because a Job's default is to orphan its pods.
  const options = (preconditions: JsonObject) => ({ preconditions, propagationPolicy: 'Background' });
  const byLabel = (isDryRun: boolean): Request | undefined => {
    if (isDryRun) return { method: 'DELETE', path, body: options({ uid }) };
    const label = attemptLabelOf(seen);
    if (label === undefined || isDeletedOnlyByName(seen)) return undefined;
    const selectors = {
      fieldSelector: `metadata.name=${nameOf(seen).replaceAll(/[\\,=]/g, '\\$&')}`,
      labelSelector: `${memberLabels.attempt}=${label}`,
    };
    return { method: 'DELETE', path: collectionOf(path), query: selectors, body: options({ uid }), perishable: true };
  };
  return { method: 'DELETE', path, body: options({ uid, resourceVersion: versionOf(seen) }), byLabel };
}

/** Namespaces have no `deletecollection`, and for CRDs it would skip the cleanup of their custom resources. */
function isDeletedOnlyByName(live: JsonObject): boolean {
  return [kinds.namespace, kinds.crd].some((kind) => isKind(kindOf(live), kind));
}
