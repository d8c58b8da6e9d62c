import { limits } from '@flotilla/core';
import { SourceError } from '../../source-error.ts';

/** Helm's own limit on an unpacked chart. */
const maxMiB = 100;

/** Bounds one chart with all its subcharts, which links and nested archives could multiply without end. */
export class Budget {
  #bytes = 0;
  #entries = 0;

  /** Call before reading a file or a folder. */
  spend(bytes: number, file: string): void {
    this.#bytes += bytes;
    if (this.#bytes > maxMiB * 2 ** 20 || ++this.#entries > limits.sourceFiles) {
      const detail = `With its dependencies, the chart has more than ${maxMiB} MiB or ${limits.sourceFiles} files.`;
      throw new SourceError('TooLarge', `${detail} List what it does not need in .helmignore.`, { file });
    }
  }
}
