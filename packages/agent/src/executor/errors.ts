import type { Outcome } from '@flotilla/store';
import { isMissingRight, type MemberError } from '../member/connection.ts';

/** The member answers 500 to an object that does not fit its schema or its etcd, though no retry will help. */
const lasting = /failed to create typed patch object|strict decoding error|request is too large|larger than max/;

/** Admission refuses a pod that comes ahead of its service account or priority class, or into a dying namespace. */
const notYet = /not found|no \w+ with name .* was found|is being terminated|is terminating/;

/** Admission's refusal while the API server starts. */
const starting = /not yet ready to handle request/;

export function classify(error: MemberError): Outcome {
  const { status, message } = error;
  if (isMissingRight(error)) return { state: 'Failed', reason: 'Forbidden', message };
  if (status === 0) return { state: 'Retrying', reason: 'Unreachable', message };
  if (status === 429) return { state: 'Retrying', reason: 'Throttled', message };
  if (status === 401) return { state: 'Retrying', reason: 'Unauthorized', message };
  if (status === 500 && lasting.test(message)) return { state: 'Failed', reason: 'Invalid', message };
  if (status >= 500 || status === 408) return { state: 'Retrying', reason: 'ServerError', message };
  if (status === 403 && starting.test(message)) return { state: 'Retrying', reason: 'ClusterNotReady', message };
  if (status === 404 || ([403, 405].includes(status) && notYet.test(message))) {
    return { state: 'Waiting', reason: 'PrerequisiteMissing', message };
  }
  return { state: 'Failed', reason: status === 403 ? 'Forbidden' : 'Invalid', message };
}

/** Whether the member may carry out a write in spite of this error, now or later. */
export function leavesDoubt(error: MemberError): boolean {
  return !error.details.neverSent && (error.status === 0 || classify(error).reason === 'ServerError');
}
