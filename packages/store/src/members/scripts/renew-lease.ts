import { script } from '../../redis/script.ts';
import { leaseGraceMs } from './take-lease.ts';

/**
 * Renews a cluster's lease. Returns the digest of its settings and, unless the caller has them, the settings.
 * Returns null if the caller does not hold the lease, or the cluster has left.
 *
 * KEYS: lease
 * ARGV: the holder, ms to hold it, the name of `config`, and the digest that the caller has
 */
export const renewLease = script<[digest: string, settings?: string] | null>(`
local settings = redis.call('HGET', ARGV[3], 'agentSettings')
if not settings or redis.call('GET', KEYS[1]) ~= ARGV[1] then return end
redis.call('PEXPIRE', KEYS[1], ARGV[2] + ${leaseGraceMs})
local digest = redis.sha1hex(settings)
return { digest, digest ~= ARGV[4] and settings or nil }
`);
