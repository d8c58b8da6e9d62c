import { script } from '../../redis/script.ts';

/**
 * Marks reports as collected, but none that an agent has replaced since.
 *
 * KEYS: reports, collected
 * ARGV: the catalog's version, then pairs of key and report (or '')
 */
export const markCollected = script<null>(`
for i = 2, #ARGV, 2 do
  local report = redis.call('HGET', KEYS[1], ARGV[i])
  if not report then redis.call('ZREM', KEYS[2], ARGV[i])
  elseif report == ARGV[i + 1] then redis.call('ZADD', KEYS[2], ARGV[1], ARGV[i]) end
end
`);
