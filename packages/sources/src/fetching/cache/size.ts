import { count } from '@flotilla/core';
import { SourceError } from '../../source-error.ts';

export interface Size {
  files: number;
  bytes: number;
}

const inUnits = (bytes: number) =>
  bytes % 2 ** 30 === 0
    ? `${bytes / 2 ** 30} GiB`
    : bytes % 2 ** 20 === 0
      ? `${bytes / 2 ** 20} MiB`
      : count(bytes, 'byte');

export const tooManyBytes = (what: string, most: number) =>
  new SourceError('TooLarge', `${what} is larger than the limit of ${inUnits(most)}.`);

/** Adds up what a source is about to write, and throws as soon as that is past the limit. */
export class SizeLimit {
  readonly #used = { files: 0, folders: 0, bytes: 0 };

  constructor(
    private readonly what: string,
    private readonly most: Size,
  ) {}

  /** Folders have the same limit as files, apart from them. */
  add({ files = 0, folders = 0, bytes = 0 }): void {
    const { what, most } = this;
    if ((this.#used.bytes += bytes) > most.bytes) throw tooManyBytes(what, most.bytes);
    const tooMany = (noun: string) =>
      new SourceError('TooLarge', `${what} has more than the limit of ${count(most.files, noun)}.`);
    if ((this.#used.files += files) > most.files) throw tooMany('file');
    if ((this.#used.folders += folders) > most.files) throw tooMany('folder');
  }
}
