import { script } from '../../redis/script.ts';

/**
 * How long a lease that has run out stays its holder's, unless another agent takes it. An agent that was too busy to
 * renew can then go on. Starting afresh on every cluster would only make it busier.
 */
const leaseGraceMs = 300_000;

/**
 * Takes a cluster's lease if it is free or has run out, and returns 1 if it did.
 *
 * KEYS: lease
 * ARGV: the holder, ms to hold it, the prefix of the holders that may be replaced at once, and the name of `config`.
 *       A pull agent may only read that key, and Redis refuses a read-only key in KEYS.
 */
export const takeLease = script<0 | 1>(`
if redis.call('EXISTS', ARGV[4]) == 0 then return 0 end
local holder = redis.call('GET', KEYS[1])
if holder and holder:sub(1, #ARGV[3]) ~= ARGV[3] and redis.call('PTTL', KEYS[1]) > ${leaseGraceMs} then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2] + ${leaseGraceMs})
return 1
`);

/**
 * Renews a cluster's lease. Returns the version of its settings and, unless the caller has them, the settings.
 * Returns null if the caller does not hold the lease, or the cluster has left.
 *
 * KEYS: lease
 * ARGV: the holder, ms to hold it, the name of `config`, and the version that the caller has
 */
export const renewLease = script<[version: string, settings?: string] | null>(`
local version = redis.call('HGET', ARGV[3], 'version')
if not version or redis.call('GET', KEYS[1]) ~= ARGV[1] then return end
redis.call('PEXPIRE', KEYS[1], ARGV[2] + ${leaseGraceMs})
return { version, version ~= ARGV[4] and redis.call('HGET', ARGV[3], 'agentSettings') or nil }
`);
