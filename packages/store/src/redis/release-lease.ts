import { script } from './script.ts';

/**
 * Deletes a lease if the caller holds it.
 *
 * KEYS: lease
 * ARGV: the holder
 */
export const releaseLease = script<null>(`
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
`);
