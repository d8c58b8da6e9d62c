import { script } from '../../redis/script.ts';
import { luaMayRecord } from './may-record.ts';

/**
 * Saves a record ahead of a write to the member. Returns 0 if `luaMayRecord` refuses.
 *
 * KEYS: lease, records
 * ARGV: the holder, the key, the record, the holder's reconnects
 */
export const recordAttempt = script<0 | 1>(`${luaMayRecord}
redis.call('HSET', KEYS[2], ARGV[2], ARGV[3])
return 1
`);
