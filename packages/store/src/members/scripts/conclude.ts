import { luaNow, script } from '../../redis/script.ts';

/**
 * Ends one try at a key: saves the record, leaves the report, and settles the key or says when it is due again.
 * A key whose Work changed meanwhile stays due. Refused, with 0, unless the caller holds the lease.
 *
 * KEYS: lease, records, reports, stamps, due
 * ARGV: the holder, the key, the stamp that was worked on, then the record, the report and the delay, each or ''
 */
export const conclude = script<0 | 1>(`${luaNow}
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
local key = ARGV[2]
if ARGV[4] == '' then redis.call('HDEL', KEYS[2], key) else redis.call('HSET', KEYS[2], key, ARGV[4]) end
if ARGV[5] ~= '' then
  redis.call('HSET', KEYS[3], key, ARGV[5])
  redis.call('PUBLISH', KEYS[3], '')
end
if (redis.call('HGET', KEYS[4], key) or '') == ARGV[3] then
  if ARGV[6] == '' then redis.call('ZREM', KEYS[5], key) else redis.call('ZADD', KEYS[5], now + ARGV[6], key) end
end
return 1
`);
