import { execFile } from 'node:child_process';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { findPrograms, type Program } from '../programs/find-programs.ts';

/** The content of each path. `null` removes the path. */
export type Files = Record<string, string | Uint8Array | null>;

export async function writeFiles(folder: string, files: Files): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    await mkdir(dirname(path), { recursive: true });
    await (content === null ? rm(path, { recursive: true }) : writeFile(path, content));
  }
}

/** Keeps a program from the configuration of the user and of the machine. */
export const isolatedEnv = (home: string) => ({ PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: '1' });

/** Runs a program in a folder, and gives what it printed. */
export async function runIn(folder: string, name: Program, args: string[]): Promise<string> {
  const program = (await findPrograms([name]))[name];
  const { stdout } = await promisify(execFile)(program, args, { cwd: folder, env: isolatedEnv(folder) });
  return stdout.trim();
}
