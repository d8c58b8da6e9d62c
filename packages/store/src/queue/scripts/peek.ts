import { script } from '../../redis/script.ts';
import { priorities } from '../jobs.ts';

/**
 * Tells an agent what there is to take. It writes nothing, so Redis answers without a sync. BullMQ scores a waiting job
 * by its priority times 2^32, and a delayed job by its time times 2^12.
 *
 * KEYS: the queue's wait, prioritized, active and delayed
 * ARGV: the name of `config`. A pull agent may only read that key, and Redis refuses a read-only key in KEYS.
 */
export const peek = script<
  [
    lastDispatch: string,
    first?: number,
    edits?: number,
    changes?: number,
    prioritized?: number,
    active?: number,
    nextDelayedAt?: number,
  ]
>(`
local last = redis.call('HGET', ARGV[1], 'lastJob') or ''
if redis.call('EXISTS', unpack(KEYS)) == 0 then return { last } end
local function count(priority) return redis.call('ZCOUNT', KEYS[2], priority * 2^32, (priority + 1) * 2^32 - 1) end
local delayed = redis.call('ZRANGE', KEYS[4], 0, 0, 'WITHSCORES')[2]
return { last, redis.call('LLEN', KEYS[1]), count(${priorities.edit}), count(${priorities.change}),
  redis.call('ZCARD', KEYS[2]), redis.call('LLEN', KEYS[3]), delayed and math.floor(delayed / 2^12) }
`);
