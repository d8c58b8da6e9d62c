import { script } from '../../redis/script.ts';

/**
 * Drops reports that the hub has stored, but none that an agent has replaced since.
 *
 * KEYS: reports
 * ARGV: pairs of key and report
 */
export const clearReports = script<null>(`
for i = 1, #ARGV, 2 do
  if redis.call('HGET', KEYS[1], ARGV[i]) == ARGV[i + 1] then redis.call('HDEL', KEYS[1], ARGV[i]) end
end
`);
