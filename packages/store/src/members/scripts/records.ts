import { luaPutRecord } from '../../messages/stored-record.ts';
import { script } from '../../redis/script.ts';

/**
 * Lua that returns 0 unless the caller holds the lease, and has made no write on a later connection. A command that was
 * on its way when a connection broke can still arrive, and would put an old record over a new one.
 *
 * KEYS: lease, records
 * ARGV: the holder first and, last, how often it has reconnected. The empty field of `records` keeps the highest.
 */
const luaMayRecord = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
local reconnects = tonumber(ARGV[#ARGV])
local count, holder = string.match(redis.call('HGET', KEYS[2], '') or '', '^(%d+) (.*)$')
local highest = holder == ARGV[1] and tonumber(count) or 0
if reconnects < highest then return 0 end
if reconnects > highest then redis.call('HSET', KEYS[2], '', reconnects .. ' ' .. ARGV[1]) end`;

/**
 * Saves a record ahead of a write to the member. Returns 0 if `luaMayRecord` refuses.
 *
 * KEYS: lease, records
 * ARGV: the holder, the key, the record, the name of `works`, the holder's reconnects
 */
export const recordAttempt = script<0 | 1>(`${luaPutRecord}${luaMayRecord}
putRecord(KEYS[2], ARGV[4], ARGV[2], ARGV[3])
return 1
`);

/**
 * Ends one reconcile of a key: saves the record and leaves the report. Returns 0 if `luaMayRecord` refuses.
 *
 * KEYS: lease, records, reports, collected
 * ARGV: the holder, the key, the record and the report (each may be ''), the name of `works`, and the holder's
 *       reconnects. A pull agent may only read `works`, and Redis refuses a read-only key in KEYS.
 */
export const saveResult = script<0 | 1>(`${luaPutRecord}${luaMayRecord}
local key = ARGV[2]
if ARGV[3] == '' then redis.call('HDEL', KEYS[2], key) else putRecord(KEYS[2], ARGV[5], key, ARGV[3]) end
if ARGV[4] ~= '' and redis.call('HEXISTS', ARGV[5], key) == 1 then
  redis.call('HSET', KEYS[3], key, ARGV[4])
  redis.call('ZADD', KEYS[4], '+inf', key)
  redis.call('PUBLISH', KEYS[3], '')
end
return 1
`);
