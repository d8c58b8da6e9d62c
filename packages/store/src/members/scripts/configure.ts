import { storeFormat } from '../../layout.ts';
import { script } from '../../redis/script.ts';

/**
 * Writes a cluster's settings. This counts as a dispatch, and returns 0 unless the caller knows the latest dispatch,
 * so that a hub that was cut off cannot put a revoked token back.
 *
 * KEYS: config, dispatch
 * ARGV: the latest dispatch's ID, this one's, the server's ID, the settings, the wrapped data key or ''
 */
export const configure = script<0 | 1>(`
if (redis.call('GET', KEYS[2]) or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[2], ARGV[2])
-- Keys that are new hold no Work that could be out of date.
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('HSET', KEYS[1], 'format', ${storeFormat}, 'synced', ARGV[3]) end
redis.call('HSET', KEYS[1], 'agentSettings', ARGV[4], 'version', ARGV[2])
if ARGV[5] == '' then redis.call('HDEL', KEYS[1], 'dataKey') else redis.call('HSET', KEYS[1], 'dataKey', ARGV[5]) end
return 1
`);
