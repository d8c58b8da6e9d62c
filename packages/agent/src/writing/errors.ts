import type { Outcome } from '@flotilla/store';
import { hasStatus, isMissingRight, type MemberError } from '../member/connection.ts';

/** The member answers 500 to an object that does not fit its schema or its etcd, though no retry will help. */
const permanent = /strict decoding error|request is too large|larger than max/;

/** Admission refuses a pod that comes ahead of its service account or priority class, or into a dying namespace. */
const missingPrerequisite = /not found|no \w+ with name .* was found|is being terminated|is terminating/;

/** Admission's refusal while the API server starts. */
const starting = /not yet ready to handle request/;

/**
 * Server-side apply could not do its accounting of fields: two items of a list share a key, the stored object no longer
 * fits its schema, or `managedFields` names an API version that is gone. Other kinds of write do without that.
 */
const fieldManagementFailure =
  /failed to create typed (patch|live) object|failed to (merge config|prune fields|create manager for existing)|invalid group\/version|no corresponding type for/;

/** The member refuses a server-side apply as such, and may take the same content in another kind of write. */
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

/** Whether the member may carry out a write in spite of this error, now or later. */
export function mayStillBeApplied(error: MemberError): boolean {
  return !error.details.neverSent && (error.status === 0 || classify(error).reason === 'ServerError');
}
