import { listAt, stringAt } from '@flotilla/core';
import { MemberError } from '../member/connection.ts';

/** One thing that a member holds against an object's content. */
export interface RejectionCause {
  /** Such as `spec.ports[1].name`. Empty if the member names none. */
  field: string;
  text: string;
}

const deniedByAdmission = /admission webhook ".*" denied the request|ValidatingAdmissionPolicy '.*' denied request/;

/** What validation or admission said of the content. None for any other error, such as a missing right or a quota. */
export function rejectionCausesOf(error: unknown): RejectionCause[] {
  if (!(error instanceof MemberError)) return [];
  const { status, message, details } = error;
  // A webhook chooses its own status.
  if (status !== 422 && !deniedByAdmission.test(message) && !isForbiddenChange(error)) return [];
  const causes = listAt(details.body, 'details', 'causes').map((cause) => ({
    field: stringAt(cause, 'field') ?? '',
    text: stringAt(cause, 'message') ?? '',
  }));
  return causes.length > 0 ? causes : [{ field: '', text: message }];
}

/** Admission that is built into a server denies with a plain 403. */
function isForbiddenChange({ status, message }: MemberError): boolean {
  return status === 403 && / is immutable/.test(message);
}
