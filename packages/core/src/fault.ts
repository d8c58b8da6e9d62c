import type { FieldPath } from './field-path.ts';

/** Kubernetes' reasons for a failed request, with the HTTP status of each. */
export const httpStatusOf = {
  BadRequest: 400,
  Unauthorized: 401,
  Forbidden: 403,
  NotFound: 404,
  MethodNotAllowed: 405,
  AlreadyExists: 409,
  Conflict: 409,
  Expired: 410,
  RequestEntityTooLarge: 413,
  UnsupportedMediaType: 415,
  Invalid: 422,
  InternalError: 500,
  ServiceUnavailable: 503,
  Timeout: 504,
} as const;

export type FaultCode = keyof typeof httpStatusOf;

/** One thing wrong with one field. The message never repeats a Secret's value. */
export interface Problem {
  /** The object's position in an apply, when there are several. */
  index?: number;
  path: FieldPath;
  message: string;
  /** What to tell a Kubernetes client, if the cause is not an invalid value at `path`. */
  cause?: { reason: string; field: string };
}

/** A failure whose message is fit to show a user as it is: it names the cause and what to do next. */
export class Fault extends Error {
  override readonly name = 'Fault';
  /** The object of the request. For a fault that has problems, kubectl prints this name and omits the message. */
  subject?: { kind: string; name: string };

  constructor(
    readonly code: FaultCode,
    message: string,
    readonly problems: readonly Problem[] = [],
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // Node reports a refused connection to a name with several addresses as an AggregateError with no message.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join('; ');
  return error.cause instanceof Error ? messageOf(error.cause) : error.message;
}
