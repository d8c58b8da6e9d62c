import { isBuiltInGroup, mapAt, splitApiVersion, stringAt, type JsonObject } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';
import type { Request } from '../member/connection.ts';
import { fieldManager } from '../member/ownership.ts';

export type Fence = NonNullable<ObjectRecord['fence']>;

export function fenceOf(live: JsonObject): Fence {
  return {
    uid: stringAt(live, 'metadata', 'uid') ?? '',
    resourceVersion: stringAt(live, 'metadata', 'resourceVersion') ?? '',
  };
}

/** An apply to a built-in kind refuses unknown fields anyway, and asking for that has the member parse it twice. */
function validationFor(body: JsonObject): string {
  return isBuiltInGroup(splitApiVersion(stringAt(body, 'apiVersion') ?? '').group) ? 'Ignore' : 'Strict';
}

function patch(path: string, contentType: string, body: JsonObject, fence: Partial<Fence>): Request {
  const query = { fieldManager, fieldValidation: validationFor(body), force: 'true' };
  return {
    method: 'PATCH',
    path,
    query,
    contentType,
    body: { ...body, metadata: { ...mapAt(body, 'metadata'), ...fence } },
  };
}

/**
 * Creates, or gets a 409 if the object exists: the member ignores the version for a new object, and no live object has
 * version 1. It is an apply because fields created by POST would outlast their removal from later applies.
 */
export function fencedCreate(path: string, body: JsonObject): Request {
  return patch(path, 'application/apply-patch+yaml', body, { resourceVersion: '1' });
}

/** Gets a 409 if the object has changed, gone or been replaced since the fence was taken. */
export function fencedPatch(path: string, contentType: string, body: JsonObject, fence: Fence): Request {
  return patch(path, contentType, body, fence);
}

/** Background propagation is spelled out because a Job's default is to orphan its pods. */
export function fencedDelete(path: string, fence: Fence): Request {
  return { method: 'DELETE', path, body: { preconditions: { ...fence }, propagationPolicy: 'Background' } };
}
