import { existsSync, readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { compareText } from '@flotilla/core';
import { expect, test, vi } from 'vitest';
import { folderWith } from '../../programs/programs.fixture.ts';
import { filesIn, newCache, trusting, webServer } from '../fetching.fixture.ts';
import { TreeCache } from './tree-cache.ts';

const block = 4096;

/** Asks for a revision whose one file has its name. Each TreeCache of a folder stands for a process. */
function obtain(cache, revision, onFill = async () => {}) {
  const fill = async ({ content }) => {
    writeFileSync(join(content, 'file'), revision);
    await onFill();
    return { visited: [], fingerprint: '' };
  };
  return cache.obtain({ source: 'shop', revision, accepts: () => true }, fill, new AbortController().signal);
}

const revisionsIn = (folder) =>
  Object.entries(filesIn(folder))
    .flatMap(([path, text]) => (path.endsWith('/file') ? [text] : []))
    .sort(compareText);

function age(folder, minutes) {
  const then = new Date(Date.now() - minutes * 60_000);
  for (const path of ['.', ...readdirSync(folder, { recursive: true })]) utimesSync(join(folder, path), then, then);
}

test('of those who ask at once, one fills the entry, and the next takes over if that fails', async () => {
  const cache = new TreeCache(folderWith(), block);
  const onFill = vi.fn().mockRejectedValueOnce(new Error('failed'));
  const [failed, first, second] = await Promise.allSettled([1, 2, 3].map(() => obtain(cache, 'a', onFill)));
  expect([failed.status, second.value.folders]).toEqual(['rejected', first.value.folders]);
  expect(onFill).toHaveBeenCalledTimes(2);
});

test('the entries used longest ago go, unless any process uses them, and no other file does', async () => {
  const folder = folderWith({ 'notes/mine': '' });
  const [one, other] = [new TreeCache(folder, 2 * block), new TreeCache(folder, 2 * block)];
  const held = await obtain(other, 'held');
  age(folder, 5);
  for (const [index, revision] of ['a', 'b', 'c', 'a'].entries()) {
    const { folders, lease } = await obtain(one, revision);
    await lease.release();
    age(dirname(folders.content), 4 - index);
  }
  await one.evict();
  expect(revisionsIn(folder)).toEqual(['a', 'c', 'held']);

  expect(await held.lease.release()).toBe(true);
  await one.evict();
  expect(revisionsIn(folder)).toEqual(['a', 'held']);
  expect(existsSync(join(folder, 'notes/mine'))).toBe(true);
});

test('what a killed process left is never served, and is removed once it is old', async () => {
  const folder = folderWith();
  const dead = new TreeCache(folder, 0);
  await obtain(dead, 'leased');
  await new Promise((resolve) => void obtain(dead, 'half', () => new Promise(() => resolve())));

  const onFill = vi.fn();
  await (await obtain(new TreeCache(folder, 0), 'half', onFill)).lease.release();
  expect(onFill).toHaveBeenCalledOnce();
  await new TreeCache(folder, 0).evict();
  expect(revisionsIn(folder)).toEqual(['half', 'leased']);
  age(folder, 11);
  await new TreeCache(folder, 0).evict();
  expect(readdirSync(folder)).toEqual([]);
});

test.each(['content/file', 'entry.json'])('an entry whose %s was lost with the power is made again', async (path) => {
  const folder = folderWith();
  const { folders, lease } = await obtain(new TreeCache(folder, block), 'a');
  await lease.release();
  const damaged = join(dirname(folders.content), path);
  rmSync(damaged);
  writeFileSync(damaged, '');
  const again = await obtain(new TreeCache(folder, block), 'a');
  expect([again.folders.content === folders.content, filesIn(again.folders.content)]).toEqual([false, { file: 'a' }]);
});

test('a tree lasts as long as its fetcher, and nothing that was read counts if it did not', async () => {
  const server = await webServer((_, response) => response.end('text'));
  const cache = newCache({ credentials: [trusting(server)] }, { maxBytes: 0 });
  const fetchAnd = (next) => cache.use(async (fetcher) => next(await fetcher.fetch({ type: 'file', url: server.url })));
  await expect(fetchAnd(() => rmSync(cache.folder, { recursive: true }))).rejects.toThrow('was removed from the cache');

  const files = await fetchAnd(async ({ folder }) => {
    await newCache({}, { folder: cache.folder, maxBytes: 0 }).close();
    return filesIn(folder);
  });
  expect(files).toEqual({ 'file.yaml': 'text' });
  await expect.poll(() => readdirSync(cache.folder)).toEqual([]);
});
