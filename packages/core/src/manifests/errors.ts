import { Fault } from '../fault.ts';
import { formatPath, type FieldPath } from '../field-path.ts';

/** Why a file cannot be read. It may name keys, but never a value: the file may hold a Secret. */
export class ManifestError extends Error {
  constructor(
    readonly line: number,
    reason: string,
    path: FieldPath = [],
  ) {
    super(path.length > 0 ? `${formatPath(path)}: ${reason}` : reason);
  }
}

/** Runs `read`, and turns its refusal into a `FILE:LINE: reason` fault. */
export function inFile<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof ManifestError ? new Fault('BadRequest', `${file}:${error.line}: ${error.message}`) : error;
  }
}
