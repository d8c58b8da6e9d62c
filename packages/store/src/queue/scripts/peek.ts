import { script } from '../../redis/script.ts';
import { priorities } from '../jobs.ts';

/**
 * Tells an agent what there is to take. It writes nothing, so Redis answers without a sync. BullMQ scores a waiting job
 * by its priority times 2^32, and a delayed job by its time times 2^12.
 *
 * KEYS: the queue's wait, prioritized, active, delayed and meta
 * ARGV: the name of `config`. A pull agent may only read that key, and Redis refuses a read-only key in KEYS.
 */
export const peek = script<
  [
    lastDispatch: string,
    paused: 0 | 1,
    first?: number,
    edits?: number,
    changes?: number,
    prioritized?: number,
    active?: number,
    nextDelayedAt?: number,
  ]
>(`
local last = redis.call('HGET', ARGV[1], 'lastJob') or ''
local paused = redis.call('HGET', KEYS[5], 'paused') and 1 or 0
if redis.call('EXISTS', unpack(KEYS, 1, 4)) == 0 then return { last, paused } end
local function count(priority) return redis.call('ZCOUNT', KEYS[2], priority * 2^32, (priority + 1) * 2^32 - 1) end
local delayed = redis.call('ZRANGE', KEYS[4], 0, 0, 'WITHSCORES')[2]
return { last, paused, redis.call('LLEN', KEYS[1]), count(${priorities.edit}), count(${priorities.change}),
  redis.call('ZCARD', KEYS[2]), redis.call('LLEN', KEYS[3]), delayed and math.floor(delayed / 2^12) }
`);
