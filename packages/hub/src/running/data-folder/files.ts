import { existsSync } from 'node:fs';
import { link, mkdir, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Fault, messageOf } from '@flotilla/core';
import { v4 as uuid } from 'uuid';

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

/** Until its folder is synced, a new file can vanish in a power cut, even if its content was flushed. */
async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}

/** Avoids Node's recursive `mkdir`, which hangs if a folder exists but refuses new entries, as under /proc. */
export async function makeFolder(path: string, mode?: number): Promise<void> {
  if (existsSync(path)) return;
  await makeFolder(dirname(path), mode);
  await mkdir(path, { mode }).catch((error: unknown) => {
    if (!hasCode(error, 'EEXIST')) throw error;
  });
  await syncFolder(dirname(path));
}

/** Writes a file atomically, with mode 0600. It is on disk once this resolves. */
export async function writePrivate(file: string, text: string, putInPlace = rename): Promise<void> {
  const temporary = `${file}.${uuid()}.tmp`;
  try {
    await makeFolder(dirname(file), 0o700);
    await writeFile(temporary, text, { mode: 0o600, flush: true });
    await putInPlace(temporary, file);
    await syncFolder(dirname(file));
  } catch (error) {
    throw unusable(file, error);
  }
}

/** Uses a hard link, which fails if the target exists. A file system without hard links gets a plain rename. */
const renameUnlessPresent: typeof rename = (from, to) =>
  link(from, to)
    .catch((error: unknown) => (hasCode(error, 'EEXIST') ? undefined : rename(from, to)))
    .finally(() => rm(from, { force: true }));

/** If several hubs start on one folder at once, all get the text of the first to create the file. */
export async function readOrCreate(file: string, create: () => string | Promise<string>): Promise<string> {
  const existing = await readIfPresent(file);
  if (existing !== undefined) return existing.trim();
  await writePrivate(file, `${(await create()).trim()}\n`, renameUnlessPresent);
  return (await readFile(file, 'utf8')).trim();
}
