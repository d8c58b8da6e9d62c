import { luaNow, script } from '../../redis/script.ts';

/**
 * Gives the keys whose time has come, and puts each off again in case its job is lost.
 *
 * KEYS: due
 * ARGV: ms until a lost job is queued again, the most keys to give
 */
export const takeDue = script<string[]>(`${luaNow}
local keys = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now, 'LIMIT', 0, ARGV[2])
for _, key in ipairs(keys) do redis.call('ZADD', KEYS[1], now + ARGV[1], key) end
return keys
`);
