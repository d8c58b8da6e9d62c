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

/** The version of a cluster's settings and, unless the caller has them, the settings. Empty if the lease is lost. */
export type Renewed = [version?: string, settings?: string];

/**
 * Renews those leases that the caller holds, of clusters that have not left. A damaged key costs only its own lease.
 *
 * KEYS: leases
 * ARGV: ms to hold them; then for each the holder, the name of `config`, and the version that the caller has
 */
export const renewLeases = script<Renewed[]>(`
local renewed = {}
for at, lease in ipairs(KEYS) do
  local holder, config, known = unpack(ARGV, 3 * at - 1, 3 * at + 1)
  local version = redis.pcall('HGET', config, 'version')
  renewed[at] = {}
  if type(version) == 'string' and redis.pcall('GET', lease) == holder then
    redis.call('PEXPIRE', lease, ARGV[1] + ${leaseGraceMs})
    renewed[at] = { version, version ~= known and redis.call('HGET', config, 'agentSettings') or nil }
  end
end
return renewed
`);
