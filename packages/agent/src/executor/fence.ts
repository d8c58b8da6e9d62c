import { isBuiltInGroup, mapAt, splitApiVersion, stringAt, type JsonObject } from '@flotilla/core';
import type { Request } from '../member/connection.ts';
import { fieldManager } from '../member/ownership.ts';

/** The object as last seen. A write carries both, and the member refuses it if either is stale. */
export interface Fence {
  uid: string;
  resourceVersion: string;
}

export function fenceOf(live: JsonObject): Fence {
  return {
    uid: stringAt(live, 'metadata', 'uid') ?? '',
    resourceVersion: stringAt(live, 'metadata', 'resourceVersion') ?? '',
  };
}

const query = { fieldManager, fieldValidation: 'Strict' };

/** An apply to a built-in kind refuses unknown fields anyway, and asking for that has the member parse it twice. */
function validationOfApply(body: JsonObject): string {
  return isBuiltInGroup(splitApiVersion(stringAt(body, 'apiVersion') ?? '').group) ? 'Ignore' : 'Strict';
}

function fenced(body: JsonObject, fence: Partial<Fence>): JsonObject {
  return { ...body, metadata: { ...mapAt(body, 'metadata'), ...fence } };
}

/**
 * Creates, or gets a 409 if the object exists: the member ignores the version for a new object, and no live object has
 * version 1. It is an apply because fields created by POST would outlast their removal from later applies.
 */
export function fencedCreate(path: string, body: JsonObject): Request {
  return fencedPatch(path, 'apply', body, { resourceVersion: '1' });
}

/** Gets a 409 if the object has changed, gone or been replaced since the fence was taken. */
export function fencedPatch(path: string, format: 'apply' | 'merge', body: JsonObject, fence: Partial<Fence>): Request {
  const request = { method: 'PATCH', path, body: fenced(body, fence) } as const;
  return format === 'apply'
    ? {
        ...request,
        contentType: 'application/apply-patch+yaml',
        query: { fieldManager, fieldValidation: validationOfApply(body), force: 'true' },
      }
    : { ...request, contentType: 'application/merge-patch+json', query };
}

export function fencedReplace(path: string, body: JsonObject, fence: Fence): Request {
  return { method: 'PUT', path, query, body: fenced(body, fence) };
}

/** Background propagation is spelled out because a Job's default is to orphan its pods. */
export function fencedDelete(path: string, fence: Fence): Request {
  return { method: 'DELETE', path, body: { preconditions: { ...fence }, propagationPolicy: 'Background' } };
}
