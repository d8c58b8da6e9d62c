import { script } from '../../redis/script.ts';

/**
 * Saves a record ahead of a write to the member. Refused, with 0, unless the caller holds the lease.
 *
 * KEYS: lease, records
 * ARGV: the holder, the key, the record
 */
export const noteAttempt = script<0 | 1>(`
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[2], ARGV[2], ARGV[3])
return 1
`);
