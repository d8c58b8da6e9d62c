import { luaNow, script } from '../../redis/script.ts';
import { luaMayRecord } from './may-record.ts';

/**
 * Ends one reconcile of a key: saves the record, leaves the report, and settles the key or says when it is due again.
 * A key whose Work changed meanwhile stays due. Returns 0 if `luaMayRecord` refuses.
 *
 * KEYS: lease, records, reports, due
 * ARGV: the holder, the key, the Work's generation, then the record, the report and the delay (each may be ''), then
 *       the name of `generations`. A pull agent may only read that key, and Redis refuses a read-only key in KEYS.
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
