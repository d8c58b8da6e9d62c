import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { redisForTest } from './redis.fixture.ts';

const write = (store, id) => store.catalog.transact((draft) => draft.put('manifests', { id, template: 't' }));

test('a Redis at its maxmemory refuses writes by name, still serves a new hub, and takes writes once it has room', async () => {
  const { open, redis } = await redisForTest();
  const [store, follower] = [await open(), await open()];
  await write(store, 'first');
  await follower.catalog.refresh();
  await write(store, 'second');
  await redis.config('SET', 'maxmemory', 1);

  await expect(write(store, 'refused')).rejects.toThrow(/Redis is full: raise its maxmemory.*Nothing was stored/);
  await follower.catalog.refresh();
  for (const { catalog } of [follower, await open()]) expect(catalog.current.all('manifests')).toHaveLength(2);
  await redis.config('SET', 'maxmemory', 0);
  await expect(write(store, 'third')).resolves.toBeDefined();
});

test('a Redis that cannot write its file acknowledges nothing, and goes on once it can', async ({ skip }) => {
  const { open, child, redis } = await redisForTest({ appendfsync: 'everysec' });
  skip((await redis.command('INFO', 'WAITAOF'))[0] === null, 'The hub refuses such a Redis without WAITAOF');
  const store = await open();
  const limitFiles = (size) => execFileSync('prlimit', [`--pid=${child.pid}`, `--fsize=${size}:`]);
  const writeToDisk = (id) => write(store, id).then(() => store.waitUntilDurable().then(() => 'acknowledged'));

  limitFiles(1);
  await expect(writeToDisk('doubtful')).rejects.toThrow(/disk/);
  await expect(writeToDisk('refused')).rejects.toThrow(/cannot write to its disk.*Nothing was stored/);
  limitFiles('unlimited');
  await expect.poll(() => writeToDisk('later')).toBe('acknowledged');
});

test('a write waits for a replica if asked to, and says so when none answers', async () => {
  const master = await redisForTest({ 'repl-diskless-sync-delay': 0 });
  const replica = await redisForTest();
  const store = await master.open({ replicas: 1 });
  await write(store, 'first');
  await expect(store.waitUntilDurable()).rejects.toThrow(/may yet lose it.*0 of the 1 replicas/);

  await replica.redis.replicaof('127.0.0.1', master.port);
  await expect.poll(() => store.waitUntilDurable().then(() => 'safe')).toBe('safe');
  expect(await replica.redis.hkeys('flotilla:{hub}:rows')).toEqual(['manifests:first']);
});

test('a Redis that forbids CONFIG is judged by what it does tell', async () => {
  const { open, redis } = await redisForTest({ 'maxmemory-policy': 'volatile-lru' });
  await redis.acl('SETUSER', 'default', '-config');
  await expect(open()).rejects.toThrow(/noeviction/);
});
