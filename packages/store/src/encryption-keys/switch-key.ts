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
