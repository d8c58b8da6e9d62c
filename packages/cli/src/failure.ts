import { messageOf } from '@flotilla/core';
import { exitCodes } from './exit-codes.ts';
import { isHalt } from './action-required.ts';
import { complain } from './output/print.ts';

/** Says why a command ended early, and sets the exit code. */
export function fail(error: unknown): void {
  const message = process.env.FLOTILLA_DEBUG && error instanceof Error ? error.stack : messageOf(error);
  complain(isHalt(error) ? error.message : `error: ${message}`);
  process.exitCode = isHalt(error) ? error.exitCode : exitCodes.failed.code;
}
