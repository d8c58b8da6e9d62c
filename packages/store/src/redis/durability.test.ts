import { expect, test } from 'vitest';
import { redisForTest } from './redis.fixture.ts';

test('a Redis that evicts is refused', async () => {
  const { open } = await redisForTest({ 'maxmemory-policy': 'allkeys-lru' });
  await expect(open()).rejects.toThrow(/noeviction/);
});

test.each([
  [{ appendonly: 'no' }, /appendonly yes/],
  [{ appendfsync: 'no' }, /appendfsync always/],
])('a Redis with %o is refused, unless the loss is accepted', async (settings, advice) => {
  const { open } = await redisForTest(settings);
  await expect(open()).rejects.toThrow(new RegExp(`${advice.source}.*--redis-accept-loss`));
  const store = await open({ acceptsLoss: true });
  expect(store.durabilityWarning).toMatch(advice);
  await expect(store.waitUntilDurable()).resolves.toBeUndefined();
});

test.each(['+config', '-config'])(
  'a Redis that syncs once a second is waited for with %s, or refused if it is too old for that',
  async (right) => {
    const { open, redis } = await redisForTest({ appendfsync: 'everysec' });
    await redis.acl('SETUSER', 'default', right);
    const [knowsWaitAof] = await redis.command('INFO', 'WAITAOF');
    if (!knowsWaitAof) return expect(open()).rejects.toThrow('could lose acknowledged writes');

    const store = await open();
    expect(store.durabilityWarning).toBeUndefined();
    await redis.set('earlier', 1);
    await Promise.all([store.waitUntilDurable(), store.waitUntilDurable()]);
    expect(await redis.call('WAITAOF', 0, 0, 1)).toEqual([1, 0]);
  },
);

test('a Redis that hides that it never syncs is refused, and if that is accepted is never waited for', async () => {
  const { open, redis } = await redisForTest({ appendfsync: 'no' });
  await redis.acl('SETUSER', 'default', '-config');
  const [store] = await Promise.all([open({ acceptsLoss: true }), expect(open()).rejects.toThrow('Allow CONFIG GET')]);
  await redis.client('KILL', 'TYPE', 'normal');
  await expect.poll(() => store.waitUntilDurable(), { timeout: 3900 }).toBeUndefined();
});

test('a Redis that refuses INFO is judged by its settings, and is refused by name if it hides those too', async () => {
  const { open, redis } = await redisForTest();
  await redis.acl('SETUSER', 'default', '-info');
  await expect((await open()).waitUntilDurable()).resolves.toBeUndefined();
  await redis.acl('SETUSER', 'default', '-config');
  await expect(open()).rejects.toThrow(/maxmemory-policy.*--redis-accept-loss/);
});

test('a write waits for a replica while there is one, then for the disk, and with neither is not acknowledged', async () => {
  const [master, replica] = await Promise.all([redisForTest({ 'repl-diskless-sync-delay': 0 }), redisForTest()]);
  const store = await master.open();
  await store.waitUntilDurable();
  await replica.redis.replicaof('127.0.0.1', master.port);
  await expect.poll(() => master.redis.info('replication')).toContain('state=online');
  await master.redis.config('SET', 'appendonly', 'no');
  await master.redis.set('earlier', 1);
  await store.waitUntilDurable();
  expect(await replica.redis.get('earlier')).toBe('1');
  expect((await master.open()).durabilityWarning).toMatch('Only replicas');

  replica.child.kill('SIGSTOP');
  await expect(store.waitUntilDurable()).rejects.toThrow('reached none of its replicas');
  await replica.kill();
  await expect(store.waitUntilDurable()).rejects.toThrow(/may yet lose it.*appendonly yes/);
  await master.redis.config('SET', 'appendonly', 'yes');
  await expect(store.waitUntilDurable()).resolves.toBeUndefined();
});
