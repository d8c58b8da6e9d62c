import { Fault } from '../fault.ts';
import { formatPath, type FieldPath } from '../field-path.ts';

/** Why a file cannot be read. The message may name keys, but never a value, since the file may contain a Secret. */
export class ReadError extends Error {
  constructor(
    readonly line: number,
    reason: string,
    path: FieldPath = [],
  ) {
    super(path.length > 0 ? `${formatPath(path)}: ${reason}` : reason);
  }
}

/** The file is well formed, but holds more than one apply takes. */
export class PastLimitError extends ReadError {}

/** A ReadError, with the file that it is about. */
export class FileFault extends Fault {
  constructor(
    readonly file: string,
    readonly error: ReadError,
  ) {
    super('BadRequest', `${file}:${error.line}: ${error.message}`);
  }

  get isPastLimit(): boolean {
    return this.error instanceof PastLimitError;
  }
}

/** Runs `read`, and turns a ReadError into a `FILE:LINE: reason` fault. */
export function inFile<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof ReadError ? new FileFault(file, error) : error;
  }
}
