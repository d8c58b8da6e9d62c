import { constants, writeFile } from 'node:fs/promises';
import { messageOf } from '@flotilla/core';
import type { LastCommitFile } from '@flotilla/store';
import type { Logger } from 'pino';
import { readIfPresent } from './files.ts';

/** Longer than any commit reference, so that each write fully overwrites the previous one. */
const width = 40;

/**
 * The file that lets a starting hub detect that Redis has lost commits. It is written in place, which works on a full
 * disk, and not synced, which would slow every write. After a power cut it may be behind Redis, which is harmless.
 */
export function lastCommitIn(file: string, log: Pick<Logger, 'warn'>): LastCommitFile {
  let isFailing = false;
  return {
    read: async () => (await readIfPresent(file))?.trim(),
    write: async (commit) => {
      try {
        await writeFile(file, `${commit.padEnd(width)}\n`, {
          flag: constants.O_WRONLY | constants.O_CREAT,
          mode: 0o600,
        });
        isFailing = false;
      } catch (error) {
        if (!isFailing) log.warn(`Cannot note the latest commit in ${file}: ${messageOf(error)}`);
        isFailing = true;
      }
    },
  };
}
