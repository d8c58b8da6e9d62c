import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Fault, messageOf } from '@flotilla/core';

function unusable(file: string, error: unknown): Fault {
  return new Fault(
    'BadRequest',
    `Cannot use ${file}: ${messageOf(error)}. Give --data-dir a folder that you can read and write.`,
  );
}

export async function readIfPresent(file: string): Promise<string | undefined> {
  try {
    return await readFile(file, 'utf8');
  } catch (error) {
    if (error instanceof Error && 'code' in error && error.code === 'ENOENT') return undefined;
    throw unusable(file, error);
  }
}

/** Readable by its owner alone, and after a crash either whole or absent. */
export async function writePrivate(file: string, text: string): Promise<void> {
  const temporary = `${file}.${process.pid}.tmp`;
  try {
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    await writeFile(temporary, text, { mode: 0o600, flush: true });
    await rename(temporary, file);
  } catch (error) {
    throw unusable(file, error);
  }
}

export async function readOrCreate(file: string, create: () => string | Promise<string>): Promise<string> {
  const existing = await readIfPresent(file);
  if (existing !== undefined) return existing.trim();
  const text = (await create()).trim();
  await writePrivate(file, `${text}\n`);
  return text;
}
