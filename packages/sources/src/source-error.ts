import { Fault, type FaultCode } from '@flotilla/core';

/** Each cause of a failed fetch or render, with the code that the API answers it with. */
const codeOf = {
  /** A URL, ref or version that cannot be understood. */
  InvalidReference: 'BadRequest',
  /** The caller may not use this URL, or the source tries what no source may. */
  NotAllowed: 'Forbidden',
  Unreachable: 'ServiceUnavailable',
  /** The server's certificate or SSH host key is not one that Flotilla was told to trust. */
  UntrustedHost: 'BadRequest',
  /** Not `Unauthorized`, which would tell a client that its own token is wrong. */
  AuthenticationFailed: 'BadRequest',
  /** A repository, ref, chart, version or path does not exist. */
  NotFound: 'BadRequest',
  /** What was fetched is damaged, incomplete, or not what it should be. */
  InvalidContent: 'BadRequest',
  DecryptionFailed: 'BadRequest',
  RenderFailed: 'BadRequest',
  TooLarge: 'RequestEntityTooLarge',
  TimedOut: 'Timeout',
} as const satisfies Record<string, FaultCode>;

/** Fit to be the `reason` of a condition. */
export type SourceFailure = keyof typeof codeOf;

export interface Location {
  /** Relative to the root of the source. */
  file: string;
  line?: number;
}

/** Why a source gave no objects. The message starts with `FILE:LINE: ` where those are known, and holds no secret. */
export class SourceError extends Fault {
  constructor(
    readonly reason: SourceFailure,
    /** The message without its location. */
    readonly detail: string,
    readonly location?: Location,
  ) {
    super(codeOf[reason], location ? `${formatLocation(location)}: ${detail}` : detail);
  }
}

const formatLocation = ({ file, line }: Location) => (line === undefined ? file : `${file}:${line}`);
