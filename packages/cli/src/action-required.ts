import { Fault } from '@flotilla/core';
import { exitCodes } from './exit-codes.ts';

/** Ends a command at a point where nothing has failed, but a person must decide. */
export class ActionRequired extends Fault {
  readonly exitCode: number;

  constructor(awaited: 'approval' | 'brake', message: string) {
    super('Conflict', message);
    this.exitCode = exitCodes[awaited].code;
  }
}

/** Not by `instanceof`, since the bundle has the class twice: in its main script, and in what that loads later. */
export function isActionRequired(error: unknown): error is ActionRequired {
  return error instanceof Error && error.name === 'Fault' && 'exitCode' in error;
}
