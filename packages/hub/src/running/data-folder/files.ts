import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, mkdir, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Fault, messageOf } from '@flotilla/core';

function unusable(file: string, error: unknown): Fault {
  return new Fault(
    'BadRequest',
    `Cannot use ${file}: ${messageOf(error)}. Give --data-dir a folder that you can read and write.`,
  );
}

const hasCode = (error: unknown, code: string) => error instanceof Error && 'code' in error && error.code === code;

export async function readIfPresent(file: string): Promise<string | undefined> {
  try {
    return await readFile(file, 'utf8');
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw unusable(file, error);
  }
}

/** Until its folder is synced, a power cut can take back a file's name, though the content was flushed. */
async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}

/** Node's recursive `mkdir` never returns where a folder exists and takes no new entries, as under /proc. */
export async function makeFolder(path: string, mode?: number): Promise<void> {
  if (existsSync(path)) return;
  await makeFolder(dirname(path), mode);
  await mkdir(path, { mode }).catch((error: unknown) => {
    if (!hasCode(error, 'EEXIST')) throw error;
  });
  await syncFolder(dirname(path));
}

/** Readable by its owner alone, and on disk once this resolves. After a crash before that, it is whole or as it was. */
export async function writePrivate(file: string, text: string, putInPlace = rename): Promise<void> {
  const temporary = `${file}.${randomUUID()}.tmp`;
  try {
    await makeFolder(dirname(file), 0o700);
    await writeFile(temporary, text, { mode: 0o600, flush: true });
    await putInPlace(temporary, file);
    await syncFolder(dirname(file));
  } catch (error) {
    throw unusable(file, error);
  }
}

/** A file system without hard links gets a plain rename. */
const renameUnlessPresent: typeof rename = (from, to) =>
  link(from, to)
    .catch((error: unknown) => (hasCode(error, 'EEXIST') ? undefined : rename(from, to)))
    .finally(() => rm(from, { force: true }));

/** Hubs that start together on one folder all get the text of whichever came first. */
export async function readOrCreate(file: string, create: () => string | Promise<string>): Promise<string> {
  const existing = await readIfPresent(file);
  if (existing !== undefined) return existing.trim();
  await writePrivate(file, `${(await create()).trim()}\n`, renameUnlessPresent);
  return (await readFile(file, 'utf8')).trim();
}
