import { luaNow, script } from '../../redis/script.ts';

/**
 * Returns the keys that are due, and makes each due again later, in case its result never comes.
 *
 * KEYS: due
 * ARGV: ms until a lost job is queued again, the most keys to return
 */
export const takeDue = script<string[]>(`${luaNow}
local keys = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now, 'LIMIT', 0, ARGV[2])
for _, key in ipairs(keys) do redis.call('ZADD', KEYS[1], now + ARGV[1], key) end
return keys
`);
