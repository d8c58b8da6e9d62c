import { expect, test } from 'vitest';
import { redisForTest } from './redis.fixture.ts';

test('a Redis that evicts is refused', async () => {
  const { open } = await redisForTest({ 'maxmemory-policy': 'allkeys-lru' });
  await expect(open()).rejects.toThrow(/noeviction/);
});

test.each([
  [{ appendonly: 'no' }, /appendonly yes/],
  [{ appendfsync: 'no' }, /appendfsync always/],
])('a Redis with %o gets a warning', async (settings, warning) => {
  const { open } = await redisForTest(settings);
  expect((await open()).durabilityWarning).toMatch(warning);
});

test('a Redis that syncs once a second is waited for, or warned of if it is too old for that', async () => {
  const { open, redis } = await redisForTest({ appendfsync: 'everysec' });
  const store = await open();
  const [knowsWaitAof] = await redis.command('INFO', 'WAITAOF');
  expect(store.durabilityWarning === undefined).toBe(knowsWaitAof !== null);
  if (!knowsWaitAof) return;

  await redis.set('earlier', 1);
  await Promise.all([store.onDisk(), store.onDisk()]);
  expect(await redis.call('WAITAOF', 0, 0, 1)).toEqual([1, 0]);
});
