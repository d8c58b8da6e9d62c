import { luaNow, script } from '../../redis/script.ts';

/**
 * Writes and drops released Works, and marks their keys as due. Returns 0 unless the caller knows the latest dispatch,
 * so that a paused hub cannot put an old Work over a new one. Otherwise returns 2 if an agent holds the lease, or 1.
 *
 * KEYS: config, dispatch, works, generations, due, lease, reports, collected
 * ARGV: the latest dispatch's ID, this one's, ms until a lost job is queued again; the history that the Works are
 *       then up to (or ''), its latest commit and the server's ID; then key, generation and Work (or '', '')
 */
export const dispatch = script<0 | 1 | 2>(`${luaNow}
if redis.call('EXISTS', KEYS[1]) == 0 or (redis.call('GET', KEYS[2]) or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[2], ARGV[2])
if ARGV[4] ~= '' then redis.call('HSET', KEYS[1], 'history', ARGV[4], 'commit', ARGV[5], 'synced', ARGV[6]) end
for i = 7, #ARGV, 3 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', KEYS[3], ARGV[i])
    redis.call('HDEL', KEYS[4], ARGV[i])
    -- Agents write these two keys, so a wrong type there must not end the dispatch halfway.
    redis.pcall('HDEL', KEYS[7], ARGV[i])
    redis.pcall('ZREM', KEYS[8], ARGV[i])
  else
    redis.call('HSET', KEYS[3], ARGV[i], ARGV[i + 2])
    redis.call('HSET', KEYS[4], ARGV[i], ARGV[i + 1])
  end
  redis.call('ZADD', KEYS[5], now + ARGV[3], ARGV[i])
end
return 1 + redis.call('EXISTS', KEYS[6])
`);
