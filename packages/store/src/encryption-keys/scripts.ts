import { script } from '../redis/script.ts';

/**
 * Sets the key that seals from now on. This changes the head, so a pending commit sealed with the old key is refused.
 * Returns 0 if the store's key is not the old key, or the last rotation has not ended.
 *
 * KEYS: head
 * ARGV: the old key's ID, the new key's, the handover
 */
export const switchKey = script<0 | 1>(`
if (redis.call('HGET', KEYS[1], 'keyId') or ARGV[1]) ~= ARGV[1] then return 0 end
if redis.call('HSETNX', KEYS[1], 'handover', ARGV[3]) == 0 then return 0 end
redis.call('HSET', KEYS[1], 'keyId', ARGV[2])
return 1
`);

/**
 * Sets those fields of a hash that still have the value that the caller read. Returns how many it set.
 *
 * KEYS: the hash
 * ARGV: for each field its name, the value read, and the new value
 */
export const swapFields = script<number>(`
local swapped = 0
for i = 1, #ARGV, 3 do
  if redis.call('HGET', KEYS[1], ARGV[i]) == ARGV[i + 1] then
    redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 2])
    swapped = swapped + 1
  end
end
return swapped
`);

/**
 * Ends the rotation to this key, but not a later rotation. After that, the old key no longer opens the store.
 *
 * KEYS: head
 * ARGV: the new key's ID
 */
export const endHandover = script<0 | 1>(`
if redis.call('HGET', KEYS[1], 'keyId') ~= ARGV[1] then return 0 end
return redis.call('HDEL', KEYS[1], 'handover')
`);
