import { listAt, stringAt } from '@flotilla/core';
import { MemberError } from '../member/connection.ts';

/** One reason why a member rejects an object's content, as in a Status's `details.causes`. */
export interface RejectionCause {
  /** Such as `spec.ports[1].name`. Empty if the member names none. */
  field: string;
  text: string;
}

const deniedByAdmission = /admission webhook ".*" denied the request|ValidatingAdmissionPolicy '.*' denied request/;

/** The causes from validation or admission. Empty for any other error, such as a missing right or a quota. */
export function rejectionCausesOf(error: unknown): RejectionCause[] {
  if (!(error instanceof MemberError)) return [];
  const { status, message, details } = error;
  // A webhook chooses its own HTTP status.
  if (status !== 422 && !deniedByAdmission.test(message) && !isForbiddenChange(error)) return [];
  const causes = listAt(details.body, 'details', 'causes').map((cause) => ({
    field: stringAt(cause, 'field') ?? '',
    text: stringAt(cause, 'message') ?? '',
  }));
  return causes.length > 0 ? causes : [{ field: '', text: message }];
}

/** An API server's built-in admission plugins deny with a plain 403. */
function isForbiddenChange({ status, message }: MemberError): boolean {
  return status === 403 && / is immutable/.test(message);
}

const immutableWording =
  /(?<![\w-])immutable(?![\w-])|(may|must) not (be )?change|can(no|')t (change|be (changed|updated|modified))|updates to .* are forbidden|updates may not/i;

/** Quoted names and values may contain any word, such as "immutable". */
const withoutQuotes = (text: string) => text.replace(/"(?:[^"\\]|\\.)*"|'[\w.-]+'/g, '');

/** Whether the member refused a change to an immutable field. A wrong UID gets the same words, but is no such change. */
export function isImmutableChange(error: unknown): error is MemberError {
  const causes = rejectionCausesOf(error);
  return (
    !causes.some(({ field }) => field === 'metadata.uid') &&
    causes.some(({ text }) => immutableWording.test(withoutQuotes(text)))
  );
}
