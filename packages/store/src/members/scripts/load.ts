import { script } from '../../redis/script.ts';

/**
 * Reads one key's Work, record and report, and the `version`, `history` and `commit` of the cluster's config. It is a
 * script because the record may refer to the Work, so no dispatch may come between the two reads.
 *
 * KEYS: records, reports
 * ARGV: the key, then the names of `works` and `config`, which a pull agent may only read
 */
export const load = script<(Buffer | null)[]>(
  `
local key = ARGV[1]
return {
  redis.call('HGET', ARGV[2], key), redis.call('HGET', KEYS[1], key), redis.call('HGET', KEYS[2], key),
  unpack(redis.call('HMGET', ARGV[3], 'version', 'history', 'commit'))
}`,
  'Buffer',
);
