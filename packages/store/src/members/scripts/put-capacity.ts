import { script } from '../../redis/script.ts';

/**
 * Saves a cluster's capacity, and announces it. Returns 0 unless the caller holds the lease.
 *
 * KEYS: lease, capacity, reports
 * ARGV: the holder, the hash, the content
 */
export const putCapacity = script<0 | 1>(`
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[2], 'hash', ARGV[2], 'content', ARGV[3])
redis.call('PUBLISH', KEYS[3], '')
return 1
`);
