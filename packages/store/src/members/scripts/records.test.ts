import { expect, test } from 'vitest';
import { redisForTest } from '../../redis/redis.fixture.ts';
import { recordAttempt, saveResult } from './records.ts';

test("a record that was sent on a broken connection replaces no later one, and the next holder's count starts anew", async () => {
  const { redis } = await redisForTest();
  const note = (holder, record, reconnects) =>
    recordAttempt(redis, ['lease', 'records'], [holder, 'key', record, 'works', reconnects]);
  const end = (holder, record, reconnects) =>
    saveResult(redis, ['lease', 'records', 'reports', 'collected'], [holder, 'key', record, '', 'works', reconnects]);

  await redis.set('lease', 'a 1');
  expect([await note('a 1', 'first', 0), await end('a 1', 'new', 1)]).toEqual([1, 1]);
  expect([await note('a 1', 'late', 0), await end('a 1', 'late', 0)]).toEqual([0, 0]);
  expect(await redis.hget('records', 'key')).toBe('new');

  await redis.set('lease', 'b 1');
  expect([await note('b 1', 'next', 0), await note('a 1', 'late', 2)]).toEqual([1, 0]);
});
