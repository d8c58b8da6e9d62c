import { script } from '../../redis/script.ts';

/**
 * Takes or renews a cluster's lease, and gives 1 if the caller holds it.
 *
 * KEYS: config, lease
 * ARGV: the holder, ms to hold it, and what a holder starts with that may be replaced ('' to renew only)
 */
export const holdLease = script<0 | 1>(`
if redis.call('EXISTS', KEYS[1]) == 0 then return 0 end
local holder = redis.call('GET', KEYS[2])
local takeable = ARGV[3] ~= '' and (not holder or holder:sub(1, #ARGV[3]) == ARGV[3])
if holder ~= ARGV[1] and not takeable then return 0 end
redis.call('SET', KEYS[2], ARGV[1], 'PX', ARGV[2])
return 1
`);
