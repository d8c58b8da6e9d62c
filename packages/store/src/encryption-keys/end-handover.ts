import { script } from '../redis/script.ts';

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
