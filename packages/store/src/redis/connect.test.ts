import { expect, onTestFinished, test } from 'vitest';
import { connect } from './connect.ts';
import { redisForTest } from './redis.fixture.ts';

test('a Redis is waited for if it loads for longer than a start may take, or ends sooner than it said', async () => {
  const keys = 650;
  const { redis, options } = await redisForTest({
    appendonly: 'no',
    'enable-debug-command': 'local',
    'key-load-delay': 10_000,
    'loading-process-events-interval-bytes': 1024,
    rdbcompression: 'no',
  });
  // The small keys load slowly. The large one comes last, so Redis expects to take minutes.
  await redis.call('DEBUG', 'POPULATE', keys, 'key', 500);
  await redis.multi().select(1).set('large', 'x'.repeat(20_000_000)).exec();
  const observer = await connect(options.redisUrl);
  onTestFinished(() => observer.disconnect());
  redis.call('DEBUG', 'RELOAD').catch(() => {});
  const secondsLeft = async () => Number(/loading_eta_seconds:(\d+)/.exec(await observer.info('persistence'))?.[1]);
  await expect.poll(secondsLeft).toBeGreaterThan(10);

  const sizeOnceConnected = async () => {
    const client = await connect(options.redisUrl);
    return client.dbsize().finally(() => client.disconnect());
  };
  const early = sizeOnceConnected();
  const loaded = async () => Number(/db0:keys=(\d+)/.exec(await observer.info('keyspace'))?.[1]);
  await expect.poll(loaded).toBeGreaterThan(keys - 200);
  expect(await secondsLeft()).toBeGreaterThan(10);
  expect(await Promise.all([early, sizeOnceConnected()])).toEqual([keys, keys]);
});
