import { existsSync, readlinkSync } from 'node:fs';
import { mkdtemp, open, readdir, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readOrCreate } from './files.ts';

async function newFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'flotilla-files-'));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

test('hubs that make a key at the same time agree on one, in a folder that only they can read', async () => {
  const folder = join(await newFolder(), 'new', 'data');
  const keys = await Promise.all(['a', 'b', 'c'].map((key) => readOrCreate(join(folder, 'key'), () => key)));
  expect(new Set(keys).size).toBe(1);
  expect(await readdir(folder)).toEqual(['key']);
  expect((await stat(folder)).mode & 0o777).toBe(0o700);
});

test('a new key is synced into its folder, and each new folder into its parent', async () => {
  const root = await newFolder();
  const file = join(root, 'new', 'data', 'key');
  const handle = await open(root);
  await handle.close();
  const synced = [];
  const prototype = Object.getPrototypeOf(handle) as typeof handle;
  const spy = vi.spyOn(prototype, 'sync').mockImplementation(async function () {
    synced.push([readlinkSync(`/proc/self/fd/${this.fd}`), existsSync(file)]);
  });
  onTestFinished(() => spy.mockRestore());

  await readOrCreate(file, () => 'key');
  expect(synced.filter(([path]) => !path.endsWith('.tmp'))).toEqual([
    [root, false],
    [join(root, 'new'), false],
    [join(root, 'new', 'data'), true],
  ]);
});

test('a data folder that cannot be made is a clear error', async () => {
  const [folder, removed] = [await newFolder(), await newFolder()];
  await writeFile(join(folder, 'file'), '');
  // A removed folder that is still open exists, and takes no new entries.
  const handle = await open(removed);
  onTestFinished(() => handle.close());
  await rm(removed, { recursive: true });
  for (const parent of [join(folder, 'file'), `/dev/fd/${handle.fd}`])
    await expect(readOrCreate(join(parent, 'data', 'key'), () => 'key')).rejects.toThrow('Give --data-dir a folder');
});
