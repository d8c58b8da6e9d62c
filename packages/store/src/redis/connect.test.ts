import { expect, onTestFinished, test } from 'vitest';
import { connect } from './connect.ts';
import { redisForTest } from './redis.fixture.ts';

test.each([
  ['ends sooner than it said', 250],
  ['takes longer than a start may otherwise', 650],
])('a Redis is waited for if its loading %s', async (_, keys) => {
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

  const late = await connect(options.redisUrl);
  onTestFinished(() => late.disconnect());
  expect(await late.dbsize()).toBe(keys);
});
