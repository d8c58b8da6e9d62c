import { luaKeepApplied } from '../../messages/stored-record.ts';
import { scriptInOrder } from '../../redis/script.ts';

/**
 * Writes and drops released Works, and returns how many there are then. Returns nil unless the caller knows the latest
 * dispatch, so that a paused hub cannot put an old Work over a new one. A dispatch with Works is noted in `lastJob`, by
 * which an agent notices if its job is lost. That job follows in the same write, and must not run first.
 *
 * KEYS: config, dispatch, works, generations, reports, collected, records
 * ARGV: the latest dispatch's ID, this one's; the history that the Works are then up to (or ''), its latest commit and
 *       the server's ID; then key, generation and Work (or '', '')
 */
export const dispatch = scriptInOrder<number | null>(`${luaKeepApplied}
if redis.call('EXISTS', KEYS[1]) == 0 or (redis.call('GET', KEYS[2]) or '') ~= ARGV[1] then return nil end
redis.call('SET', KEYS[2], ARGV[2])
if ARGV[3] ~= '' then redis.call('HSET', KEYS[1], 'history', ARGV[3], 'commit', ARGV[4], 'synced', ARGV[5]) end
if #ARGV > 5 then redis.call('HSET', KEYS[1], 'lastJob', ARGV[2]) end
for i = 6, #ARGV, 3 do
  keepApplied(KEYS[7], KEYS[3], ARGV[i])
  if ARGV[i + 1] == '' then
    redis.call('HDEL', KEYS[3], ARGV[i])
    redis.call('HDEL', KEYS[4], ARGV[i])
    -- Agents write these keys, so a wrong type there must not end the dispatch halfway.
    redis.pcall('HDEL', KEYS[5], ARGV[i])
    redis.pcall('ZREM', KEYS[6], ARGV[i])
  else
    redis.call('HSET', KEYS[3], ARGV[i], ARGV[i + 2])
    redis.call('HSET', KEYS[4], ARGV[i], ARGV[i + 1])
  end
end
return redis.call('HLEN', KEYS[4])
`);
