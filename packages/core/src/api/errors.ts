import { Fault, httpStatusOf, type FaultCode, type Problem } from '../fault.ts';
import { formatPath } from '../field-path.ts';
import { listAt, numberAt, stringAt, type Json, type JsonObject } from '../json/value.ts';

/** A fault as a Kubernetes `Status`. Each cause also has its path as a list and, in an apply, its object's index. */
export function toStatus({ code, message, problems, subject }: Fault): JsonObject {
  const causes = problems.map(({ index, path, message, cause }) => ({
    reason: 'FieldValueInvalid',
    field: formatPath(path),
    ...cause,
    message,
    path: [...path],
    index,
  }));
  const details = causes.length > 0 ? { ...subject, causes } : undefined;
  return {
    apiVersion: 'v1',
    kind: 'Status',
    metadata: {},
    status: 'Failure',
    reason: code,
    code: httpStatusOf[code],
    message,
    details,
  };
}

function isFaultCode(reason: string): reason is FaultCode {
  return Object.hasOwn(httpStatusOf, reason);
}

export function fromStatus(status: Json): Fault {
  const reason = stringAt(status, 'reason') ?? '';
  const problems = listAt(status, 'details', 'causes').map((cause): Problem => ({
    index: numberAt(cause, 'index'),
    path: listAt(cause, 'path').filter((step) => typeof step === 'string' || typeof step === 'number'),
    message: stringAt(cause, 'message') ?? '',
  }));
  const message = stringAt(status, 'message') ?? 'The request failed.';
  return new Fault(isFaultCode(reason) ? reason : 'InternalError', message, problems);
}
