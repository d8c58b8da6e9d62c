import { script } from '../../redis/script.ts';

/**
 * Removes a job that still waits. BullMQ's own removal follows the names of parents and children in a job, and a pull
 * agent could point those at any key, so the hub does not run it.
 *
 * KEYS: the queue's wait and prioritized, the job
 * ARGV: the job's ID
 */
export const withdraw = script<null>(`
if redis.call('LREM', KEYS[1], 0, ARGV[1]) + redis.call('ZREM', KEYS[2], ARGV[1]) > 0 then redis.call('UNLINK', KEYS[3]) end
`);
