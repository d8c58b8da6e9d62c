import { luaNow, script } from '../../redis/script.ts';
import { luaMayRecord } from './may-record.ts';

/**
 * Ends one try at a key: saves the record, leaves the report, and settles the key or says when it is due again.
 * A key whose Work changed meanwhile stays due. Refused, with 0, as `luaMayRecord` says.
 *
 * KEYS: lease, records, reports, due
 * ARGV: the holder, the key, the stamp that was worked on, then the record, the report and the delay, each or '', then
 *       the name of `stamps`. A pull agent may only read that key, and Redis refuses such a one among KEYS.
 *       Last come the holder's reconnects.
 */
export const saveResult = script<0 | 1>(`${luaNow}${luaMayRecord}
local key = ARGV[2]
if ARGV[4] == '' then redis.call('HDEL', KEYS[2], key) else redis.call('HSET', KEYS[2], key, ARGV[4]) end
if ARGV[5] ~= '' then
  redis.call('HSET', KEYS[3], key, ARGV[5])
  redis.call('PUBLISH', KEYS[3], '')
end
if (redis.call('HGET', ARGV[7], key) or '') == ARGV[3] then
  if ARGV[6] == '' then redis.call('ZREM', KEYS[4], key) else redis.call('ZADD', KEYS[4], now + ARGV[6], key) end
end
return 1
`);
