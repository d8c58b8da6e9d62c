import { script } from '../redis/script.ts';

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
