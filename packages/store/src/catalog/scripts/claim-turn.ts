import { script } from '../../redis/script.ts';

/**
 * Takes or prolongs the turn to commit, unless another hub has it.
 *
 * KEYS: turn
 * ARGV: the claimant, ms to hold it
 */
export const claimTurn = script<null>(`
if (redis.call('GET', KEYS[1]) or ARGV[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
`);
