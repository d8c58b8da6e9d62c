import type { Outcome } from '@flotilla/store';
import { hasStatus, isMissingRight, type MemberError } from '../member/connection.ts';

/** The member answers 500 to an object that breaks its schema or is too large for etcd, but no retry will help. */
const permanent = /strict decoding error|request is too large|larger than max/;

/** Admission refuses a pod whose service account or priority class is missing, or whose namespace is terminating. */
const missingPrerequisite = /not found|no \w+ with name .* was found|is being terminated|is terminating/;

/** Admission's refusal while the API server starts. */
const starting = /not yet ready to handle request/;

/**
 * Server-side apply could not track field ownership: two list items share a key, the stored object no longer fits its
 * schema, or `managedFields` names an API version that is gone. Other kinds of write do not need that tracking.
 */
const fieldManagementFailure =
  /failed to create typed (patch|live) object|failed to (merge config|prune fields|create manager for existing)|invalid group\/version|no corresponding type for/;

/** Whether the member refuses server-side apply itself, and may accept the same content in another kind of write. */
export function refusesApply(error: unknown): error is MemberError {
  if (hasStatus(error, 415)) return true;
  // Every kind of write refuses a manifest's unknown field.
  const hasUnknownField = (message: string) => /typed patch object.*field not declared in schema/s.test(message);
  return hasStatus(error, 500) && fieldManagementFailure.test(error.message) && !hasUnknownField(error.message);
}

export function classify(error: MemberError): Outcome {
  const { status, message } = error;
  if (isMissingRight(error)) return { state: 'Failed', reason: 'Forbidden', message };
  if (status === 0) return { state: 'Retrying', reason: 'Unreachable', message };
  if (status === 429) return { state: 'Retrying', reason: 'Throttled', message };
  if (status === 401) return { state: 'Retrying', reason: 'Unauthorized', message };
  if (status === 500 && (permanent.test(message) || fieldManagementFailure.test(message)))
    return { state: 'Failed', reason: 'Invalid', message };
  if (status >= 500 || status === 408) return { state: 'Retrying', reason: 'ServerError', message };
  if (status === 403 && starting.test(message)) return { state: 'Retrying', reason: 'ClusterNotReady', message };
  if (status === 404 || ([403, 405].includes(status) && missingPrerequisite.test(message))) {
    return { state: 'Waiting', reason: 'PrerequisiteMissing', message };
  }
  return { state: 'Failed', reason: status === 403 ? 'Forbidden' : 'Invalid', message };
}

/** Whether the member may apply a write in spite of this error, now or later. */
export function mayStillBeApplied(error: MemberError): boolean {
  return !error.details.neverSent && (error.status === 0 || classify(error).reason === 'ServerError');
}
