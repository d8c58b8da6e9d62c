import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { text as textOf } from 'node:stream/consumers';
import { backupHeaderSchema, Fault, limits, messageOf, parseJson, readText } from '@flotilla/core';
import type { BackupHeader } from '@flotilla/core';
import { writePrivateFile } from './private-file.ts';

const maxHeaderBytes = 4096;

export function headerOf(text: string): BackupHeader {
  return backupHeaderSchema.parse(parseJson(text.slice(0, text.indexOf('\n'))));
}

const readHeader = async (path: string) => headerOf(await textOf(createReadStream(path, { end: maxHeaderBytes })));

const isEmpty = ({ objects, clusters }: BackupHeader) => objects + clusters === 0;

/**
 * Why the file must not be replaced, if so. For example, a scheduled backup of a hub that has just lost its Redis must
 * not replace the last good backup.
 */
async function reasonToKeep(path: string, next: BackupHeader): Promise<string | undefined> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats || (stats.isFile() && stats.size === 0)) return undefined;
  const earlier = stats.isFile() && (await readHeader(path).catch(() => undefined));
  if (!earlier) return 'it exists and is not a backup';
  if (earlier.hub !== next.hub) return `it is a backup of another hub, ${earlier.hub}`;
  return isEmpty(next) && !isEmpty(earlier) ? 'the hub is empty, and the backup in that file is not' : undefined;
}

export async function writeBackupFile(path: string, text: string): Promise<void> {
  try {
    const reason = await reasonToKeep(path, headerOf(text));
    if (reason) throw new Error(`${reason}. Name another file.`);
    await writePrivateFile(path, () => text);
  } catch (error) {
    throw new Fault('BadRequest', `Cannot save the backup as ${path}: ${messageOf(error)}`);
  }
}

export async function readBackupFile(path: string): Promise<string> {
  try {
    if ((await stat(path)).size > limits.backupBytes)
      throw new Error(`it is larger than the limit of ${limits.backupBytes / 2 ** 20} MiB for a backup`);
    return readText(await readFile(path), path);
  } catch (error) {
    throw new Fault('BadRequest', `Cannot read ${path}: ${messageOf(error)}`);
  }
}
