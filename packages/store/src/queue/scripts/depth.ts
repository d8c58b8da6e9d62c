import { script } from '../../redis/script.ts';

/** Of each state. A job past these counts as one key. */
const mostJobsRead = 2000;

/**
 * Counts a queue's jobs by state, as BullMQ's `getJobCounts` does, and the different keys that those which are not
 * delayed name. Returns no count for an empty queue.
 *
 * KEYS: the queue's wait, prioritized, active and delayed
 * ARGV: the prefix of its jobs' keys
 */
export const depth = script<
  [waiting?: number, prioritized?: number, active?: number, delayed?: number, keys?: number]
>(`
if redis.call('EXISTS', unpack(KEYS)) == 0 then return {} end
local counts, seen, keys = {}, {}, 0
local function countKeys(id)
  for _, key in ipairs(cjson.decode(redis.call('HGET', ARGV[1] .. id, 'data')).keys) do
    if not seen[key] then seen[key], keys = true, keys + 1 end
  end
end
for i, commands in ipairs({ { 'LLEN', 'LRANGE' }, { 'ZCARD', 'ZRANGE' }, { 'LLEN', 'LRANGE' } }) do
  counts[i] = redis.call(commands[1], KEYS[i])
  keys = keys + math.max(counts[i] - ${mostJobsRead}, 0)
  -- A question has no keys, and a pull agent may have written anything.
  for _, id in ipairs(redis.call(commands[2], KEYS[i], 0, ${mostJobsRead - 1})) do pcall(countKeys, id) end
end
return { counts[1], counts[2], counts[3], redis.call('ZCARD', KEYS[4]), keys }
`);
