import type { JsonObject } from '@flotilla/core';
import type { Redis } from 'ioredis';
import { v4 as uuid } from 'uuid';
import type { Codec } from '../codec.ts';
import { storeFormat, type memberKeys } from '../layout.ts';
import { RecordCodec } from '../messages/stored-record.ts';
import { packWork } from '../messages/stored-work.ts';
import { script } from '../redis/script.ts';
import { renameFields, type Renames } from './fields.ts';
import { migrateRetries } from './retries.ts';

const workFields: Renames = { revision: 'manifestId' };
const recordFields: Renames = {
  'applied.revision': 'manifestId',
  'setbacks.stamp': 'workGeneration',
  setbacks: 'failures',
  'finished.stamp': 'workGeneration',
  'repairs.stamp': 'workGeneration',
  'repairs.strikes': 'penalty',
  'reception.excused': 'warnedOnly',
  'reception.sent.stamp': 'workGeneration',
  reception: 'feedback',
};

/** A pull agent wrote the records, so the hub does not inflate one without a limit. */
const longestRecord = 64 * 2 ** 20;

/** A push agent of format 1 reads the text before the colon as a key's ID, and logs it as the reason that it cannot serve. */
const noticeToOldAgents = '"store format 2" (a newer hub has migrated the store, so upgrade this agent):';

/**
 * Ends all writes in format 1. An old agent loses its lease and cannot serve again without `settings` and `key`, which
 * format 2 keeps under other names. An old hub no longer knows the latest dispatch.
 *
 * KEYS: config, lease, dispatch
 * ARGV: the notice to old agents, a new dispatch ID
 */
const lockOut = script<null>(`
if redis.call('EXISTS', KEYS[1]) == 0 or redis.call('HEXISTS', KEYS[1], 'format') == 1 then return end
redis.call('HSET', KEYS[1], 'key', ARGV[1])
redis.call('HDEL', KEYS[1], 'settings', 'synced')
redis.call('DEL', KEYS[2])
redis.call('SET', KEYS[3], ARGV[2])
`);

/**
 * Stores the migrated Works and records, unless another hub has done so or the cluster has left. Format 1 kept only the
 * reports that were not collected yet.
 *
 * KEYS: config, works, records, reports, collected, generations, and format 1's `stamps` and `due`
 * ARGV: the format, then for each value the number of its hash in KEYS, its field and its text
 */
const storeMigrated = script<null>(`
if redis.call('EXISTS', KEYS[1]) == 0 or redis.call('HSETNX', KEYS[1], 'format', ARGV[1]) == 0 then return end
for i = 2, #ARGV, 3 do redis.call('HSET', KEYS[tonumber(ARGV[i])], ARGV[i + 1], ARGV[i + 2]) end
for _, key in ipairs(redis.pcall('HKEYS', KEYS[4])) do redis.call('ZADD', KEYS[5], '+inf', key) end
if redis.call('EXISTS', KEYS[7]) == 1 then redis.call('RENAME', KEYS[7], KEYS[6]) end
redis.call('UNLINK', KEYS[8])
`);

/** Migrates one cluster's keys. A new agent waits until that is done, and a hub that is killed midway starts over. */
export async function migrateMemberKeys(redis: Redis, codec: Codec, keys: ReturnType<typeof memberKeys>) {
  await lockOut(redis, [keys.config, keys.lease, keys.dispatch], [noticeToOldAgents, uuid()]);
  await migrateRetries(redis, keys);
  const [works, records] = await Promise.all([redis.hgetall(keys.works), redis.hgetall(keys.records)]);
  // Another hub may have finished before those reads, which then returned format 2.
  if (await redis.hexists(keys.config, 'format')) return;
  const values = [
    ...Object.entries(works).map(([key, text]) => [2, key, migrateWork(text, codec)]),
    ...Object.entries(records).map(([key, text]) => [3, key, migrateRecord(text, codec)]),
  ];
  await storeMigrated(
    redis,
    [
      keys.config,
      keys.works,
      keys.records,
      keys.reports,
      keys.collected,
      keys.generations,
      `${keys.prefix}:stamps`,
      `${keys.prefix}:due`,
    ],
    [storeFormat, ...values.flat()],
  );
}

function migrateWork(text: string, codec: Codec): Buffer {
  return packWork(codec, codec.decode(codec.plain(renameFields(codec.decode(text), workFields))));
}

/** Text that is no record stays as it is, such as the agent's count of reconnects. */
function migrateRecord(text: string, codec: Codec): Buffer | string {
  try {
    return new RecordCodec(codec).pack(renameFields(codec.unpack<JsonObject>(text, longestRecord), recordFields));
  } catch {
    return text;
  }
}
