import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync } from 'node:fs';
import { lstat, mkdtemp, readdir, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lazy } from '@flotilla/core';

/**
 * Reads lines that list the running process groups. Its input ends when this process does, even by SIGKILL.
 * It then kills the groups of the last line, and removes the folder `$1`.
 */
const cleanUpAfterParent = `
trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$1"`;

const folderPrefix = 'flotilla-sources-';

/** A socket that listens for as long as the folder's process lives. Unlike a process ID, it holds across containers. */
const signOfLife = (folder: string) => join(folder, 'alive');

/** Removes the folders of processes that died together with their janitors, as when a container is killed. */
export async function removeAbandonedFolders(parent = tmpdir()): Promise<void> {
  for (const name of await readdir(parent)) {
    const folder = join(parent, name);
    if (name.startsWith(folderPrefix) && (await isAbandoned(folder)))
      await rm(folder, { recursive: true, force: true });
  }
}

async function isAbandoned(folder: string): Promise<boolean> {
  try {
    const stats = await lstat(folder);
    if (!stats.isDirectory() || stats.uid !== process.getuid?.()) return false;
    const socket = connect(signOfLife(folder));
    await once(socket, 'connect');
    socket.destroy();
    return false;
  } catch (error) {
    return error instanceof Error && 'code' in error && error.code === 'ECONNREFUSED';
  }
}

const janitor = lazy(() => {
  const folder = mkdtempSync(join(tmpdir(), folderPrefix));
  createServer((socket) => socket.destroy())
    .on('error', () => {})
    .listen(signOfLife(folder))
    .unref();
  removeAbandonedFolders().catch(() => {});
  const child = spawn('/bin/sh', ['-c', cleanUpAfterParent, 'sh', folder], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: process.env.PATH },
  });
  child.unref();
  // Without the janitor, everything is still cleaned up unless this process is killed.
  child.on('error', () => {}).stdin.on('error', () => {});
  return { folder, input: child.stdin };
});

const groups = new Set<number>();

/** Has a process group killed if this process ends first. The returned function withdraws that. */
export function killOnExit(group: number): () => void {
  const announce = () => void janitor().input.write(`${[...groups].join(' ')}\n`);
  groups.add(group);
  announce();
  return () => {
    groups.delete(group);
    announce();
  };
}

/** Lends a private, empty folder. It is removed when `use` ends or this process does, so it may hold secrets. */
export async function withScratchFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  // The system may have cleared its temporary files since the last use.
  mkdirSync(janitor().folder, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(janitor().folder, 'scratch-'));
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
