import type { Stats } from 'node:fs';
import { chmod, link, lstat, mkdir, readdir, readlink, symlink } from 'node:fs/promises';
import type { Size } from './size.ts';

/** Enough to keep the disk busy, and few enough that the hub's own file and DNS calls do not queue behind them. */
const atOnce = 16;
const blockBytes = 4096;

export async function inBatches<T>(items: readonly T[], visit: (item: T) => Promise<unknown>): Promise<void> {
  for (let start = 0; start < items.length; start += atOnce)
    await Promise.all(items.slice(start, start + atOnce).map(visit));
}

/** For `catch`: gives undefined if the path is gone. */
export function unlessMissing(error: unknown): undefined {
  if (error instanceof Error && 'code' in error && error.code === 'ENOENT') return undefined;
  throw error;
}

/** Paths are bytes, since a name in a repository need not be UTF-8. */
const joined = (...parts: (string | Buffer)[]) => Buffer.concat(parts.map((part) => Buffer.from(part)));

/** Visits all that is below a folder, a folder before its content, and follows no link. Each path starts with `/`. */
async function walk(root: string, visit: (path: Buffer, stats: Stats) => unknown): Promise<void> {
  const folders = [Buffer.alloc(0)];
  for (const folder of folders) {
    const names = await readdir(joined(root, folder), 'buffer').catch(unlessMissing);
    await inBatches(names ?? [], async (name) => {
      const path = joined(folder, '/', name);
      const stats = await lstat(joined(root, path)).catch(unlessMissing);
      if (stats) await visit(path, stats);
      if (stats?.isDirectory()) folders.push(path);
    });
  }
}

export interface Measure extends Size {
  /** With each file and folder rounded up to whole blocks. */
  diskBytes: number;
}

/** With `seal`, also makes each file read-only. Folders stay writable, so that `rm -r` of the cache works. */
export async function measure(root: string, { seal = false } = {}): Promise<Measure> {
  const total = { files: 0, bytes: 0, diskBytes: 0 };
  await walk(root, async (path, stats) => {
    const bytes = stats.isDirectory() ? 0 : stats.size;
    total.files += stats.isDirectory() ? 0 : 1;
    total.bytes += bytes;
    total.diskBytes += Math.ceil(Math.max(bytes, 1) / blockBytes) * blockBytes;
    if (seal && stats.isFile() && stats.mode & 0o222) await chmod(joined(root, path), 0o444);
  });
  return total;
}

/** Copies a folder by hard links, into one that is empty or absent. */
export async function linkFolder(from: string, to: string): Promise<void> {
  await mkdir(to, { recursive: true });
  await walk(from, async (path, stats) => {
    const [source, copy] = [joined(from, path), joined(to, path)];
    if (stats.isDirectory()) await mkdir(copy);
    else if (stats.isSymbolicLink()) await symlink(await readlink(source, 'buffer'), copy);
    else await link(source, copy);
  });
}
