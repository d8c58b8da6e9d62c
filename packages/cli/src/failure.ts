import { messageOf } from '@flotilla/core';
import { isActionRequired } from './action-required.ts';
import { exitCodes } from './exit-codes.ts';
import { printStderr } from './output/print.ts';

/** Says why a command ended early, and sets the exit code. */
export function fail(error: unknown): void {
  const message = process.env.FLOTILLA_DEBUG && error instanceof Error ? error.stack : messageOf(error);
  printStderr(isActionRequired(error) ? error.message : `error: ${message}`);
  process.exitCode = isActionRequired(error) ? error.exitCode : exitCodes.failed.code;
}
