/**
 * The preconditions that make a member refuse a stale write. There are two forms.
 *
 * By version, tried first: the write names the object's UID and resourceVersion.
 *
 * By label: for an object whose status is written faster than a round trip, so that its version is always stale. Once
 * an object has the label `flotilla.dev/attempt`, each write gives the label a new random value. An unchanged label
 * therefore proves that this hub has not written since.
 */
import { isBuiltInGroup, isKind, kinds, mapAt, memberLabels, mergePatch, splitApiVersion } from '@flotilla/core';
import { groupKindOf, markedObjectAnnotation, stringAt, valueAt, type JsonObject } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import type { Request } from '../member/connection.ts';
import { labelOf, nameOf, uidOf, versionOf, withMetadata } from '../member/metadata.ts';
import { fieldManager } from '../member/ownership.ts';
import { isUnchanged, patchBetween, put } from './json-patch.ts';

/** The object as last seen. The member refuses a write if the object has changed since. */
export interface Fence {
  uid: string;
  resourceVersion: string;
  seen: JsonObject;
}

/** A write that is fenced by version. */
export interface FencedRequest extends Request {
  /** The same write, fenced by the attempt label. Returns undefined if the write has no such form. */
  byLabel?: (isDryRun: boolean) => Request | undefined;
}

export function fenceOf(live: JsonObject): Fence {
  return { uid: uidOf(live), resourceVersion: versionOf(live), seen: live };
}

const query = { fieldManager, fieldValidation: 'Strict' };
const attemptLabelPath = ['metadata', 'labels', memberLabels.attempt];

export const attemptLabelOf = (live: JsonObject) => labelOf(live, memberLabels.attempt);

const collectionOf = (path: string) => path.slice(0, path.lastIndexOf('/'));

/** Gives the attempt label a new value, unless the object has no such label or the write already changes it. */
function withNewAttemptLabel(body: JsonObject, { seen }: Fence): JsonObject {
  const [label, sent] = [attemptLabelOf(seen), valueAt(body, ...attemptLabelPath)];
  if (label === undefined || (sent !== undefined && sent !== label)) return body;
  return withMetadata(body, { labels: { ...mapAt(body, 'metadata', 'labels'), [memberLabels.attempt]: uuid() } });
}

function atVersion(body: JsonObject, fence: Fence): JsonObject {
  return withMetadata(withNewAttemptLabel(body, fence), { uid: fence.uid, resourceVersion: fence.resourceVersion });
}

/** A JSON Patch that fails unless the object still has the same UID, hub marks and attempt label. */
function patchByLabel(path: string, { seen }: Fence, operations: JsonObject[]): Request {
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
  return isBuiltInGroup(splitApiVersion(stringAt(body, 'apiVersion') ?? '').group) ? 'Ignore' : 'Strict';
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
 * Gets a 409 if the object has been changed, deleted or replaced since the fence was taken.
 * @param merged The object as an apply would leave it. Without this, an apply cannot be fenced by label.
 */
export function fencedPatch(
  path: string,
  format: 'apply' | 'merge',
  body: JsonObject,
  fence: Fence,
  merged?: JsonObject,
): FencedRequest {
  const fenced = atVersion(body, fence);
  const becoming = (after: JsonObject) => patchByLabel(path, fence, patchBetween(fence.seen, after));
  if (format === 'apply')
    return { ...apply(path, fenced), byLabel: () => merged && becoming(withNewAttemptLabel(merged, fence)) };
  const byLabel = () => becoming(mapAt(mergePatch(fence.seen, fenced)));
  return { method: 'PATCH', path, query, body: fenced, contentType: 'application/merge-patch+json', byLabel };
}

export function fencedReplace(path: string, body: JsonObject, fence: Fence): FencedRequest {
  const fenced = atVersion(body, fence);
  const byLabel = () => patchByLabel(path, fence, patchBetween(fence.seen, fenced));
  return { method: 'PUT', path, query, body: fenced, byLabel };
}

/** Sets a new attempt label on one of this hub's objects, which fences off every write still in flight. */
export function renewAttemptLabel(path: string, fence: Fence): Request {
  return patchByLabel(path, fence, [put(attemptLabelPath, uuid())]);
}

/**
 * A delete's preconditions can name only the UID and version. So the form by label is a `deletecollection` that selects
 * by name and attempt label. The UID precondition protects every other object, even if a proxy drops the selectors.
 */
export function fencedDelete(path: string, { uid, resourceVersion, seen }: Fence): FencedRequest {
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
    return { method: 'DELETE', path: collectionOf(path), query: selectors, body: options({ uid }) };
  };
  return { method: 'DELETE', path, body: options({ uid, resourceVersion }), byLabel };
}

/** Namespaces have no `deletecollection`, and for CRDs it would skip the cleanup of their custom resources. */
function isDeletedOnlyByName(live: JsonObject): boolean {
  const kind = groupKindOf({ apiVersion: stringAt(live, 'apiVersion') ?? '', kind: stringAt(live, 'kind') ?? '' });
  return isKind(kind, kinds.namespace) || isKind(kind, kinds.crd);
}
