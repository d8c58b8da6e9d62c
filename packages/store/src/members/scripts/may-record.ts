/**
 * Lua that returns 0 unless the caller holds the lease, and has made no write on a later connection. A command that was
 * on its way when a connection broke can still arrive, and would put an old record over a new one.
 *
 * KEYS: lease, records
 * ARGV: the holder first and, last, how often it has reconnected. The empty field of `records` keeps the highest.
 */
export const luaMayRecord = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
local reconnects = tonumber(ARGV[#ARGV])
local count, holder = string.match(redis.call('HGET', KEYS[2], '') or '', '^(%d+) (.*)$')
local highest = holder == ARGV[1] and tonumber(count) or 0
if reconnects < highest then return 0 end
if reconnects > highest then redis.call('HSET', KEYS[2], '', reconnects .. ' ' .. ARGV[1]) end`;
