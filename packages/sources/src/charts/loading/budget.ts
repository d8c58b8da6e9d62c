import { limits } from '@flotilla/core';
import { SourceError } from '../../source-error.ts';

const MiB = 2 ** 20;

/** Helm's own limit on an unpacked chart. */
const maxBytes = 100 * MiB;

function tooLarge(file: string): SourceError {
  const detail = `With its dependencies, the chart has more than ${maxBytes / MiB} MiB or ${limits.sourceFiles} files.`;
  return new SourceError('TooLarge', `${detail} List what it does not need in .helmignore.`, { file });
}

/** Bounds one chart with all its subcharts, which links and nested archives could multiply without end. */
export class Budget {
  #bytes = 0;
  #entries = 0;

  /** @param signal Bounds the time. */
  constructor(readonly signal: AbortSignal) {}

  /** Counts one file or folder. */
  spend(bytes: number, file: string): void {
    this.signal.throwIfAborted();
    this.#bytes += bytes;
    if (this.#bytes > maxBytes || ++this.#entries > limits.sourceFiles) throw tooLarge(file);
  }
}
