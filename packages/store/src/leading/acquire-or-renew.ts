import { script } from '../redis/script.ts';

export type LeaseOutcome = 'kept' | 'taken' | 'refused';

/**
 * Renews the leader's lease, or takes it if it is free. The lease's value is a channel to which its holder subscribes.
 * With no subscriber there, the holder is dead and the lease is taken at once, provided that Redis counts the caller's.
 *
 * KEYS: lease
 * ARGV: the caller's channel, ms to hold it
 */
export const acquireOrRenew = script<LeaseOutcome>(`
local holder = redis.call('GET', KEYS[1])
if holder == ARGV[1] then
  redis.call('PEXPIRE', KEYS[1], ARGV[2])
  return 'kept'
end
if holder then
  local listeners = redis.pcall('PUBSUB', 'NUMSUB', holder, ARGV[1])
  if listeners[2] ~= 0 or listeners[4] == 0 then return 'refused' end
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 'taken'
`);
