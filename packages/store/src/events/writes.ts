import { grouped } from '@flotilla/core';
import type { ChainableCommander } from 'ioredis';
import { eventKeys } from '../layout.ts';
import { script } from '../redis/script.ts';
import { eventLifeMs, groupOfTemplate, type TemplateEvent } from './event.ts';

/** The resource version of a store that has never had an Event. To a client, 0 would mean any version. */
export const firstVersion = 1;

const loggedBatches = 1000;

/** Versions follow the clock, so that none is given out again after Redis has lost writes or been emptied. */
export const versionAt = (time: number) => time * 1000;

export const expiryOf = (events: readonly TemplateEvent[]) =>
  Math.min(...events.map(({ lastAt }) => lastAt)) + eventLifeMs;

/**
 * Replaces groups of Events and logs their changes. Returns 0, and writes nothing, if the version is not the one read.
 *
 * KEYS: version, groups, names, expiries, log
 * ARGV: the version read, the new version, the changes, then for each group its name, its text ('' if it is empty) and its expiry
 */
export const putGroups = script<0 | 1>(`
if (redis.call('GET', KEYS[1]) or '${firstVersion}') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])
for i = 4, #ARGV, 3 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', KEYS[2], ARGV[i])
    redis.call('ZREM', KEYS[3], ARGV[i])
    redis.call('ZREM', KEYS[4], ARGV[i])
  else
    if redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1]) == 1 then redis.call('ZADD', KEYS[3], 0, ARGV[i]) end
    redis.call('ZADD', KEYS[4], ARGV[i + 2], ARGV[i])
  end
end
redis.call('XADD', KEYS[5], 'MAXLEN', ${loggedBatches}, ARGV[2] .. '-0', 'parent', ARGV[1], 'changes', ARGV[3])
return 1
`);

/** Replaces all Events by these, which must be oldest first. Every watch of Events then expires. */
export function replaceEvents(transaction: ChainableCommander, events: readonly TemplateEvent[], now: number): void {
  const { version, groups, names, expiries, log } = eventKeys;
  transaction.unlink(groups, names, expiries, log).set(version, versionAt(now));
  for (const [group, own] of grouped(events, ({ template }) => groupOfTemplate(template)))
    transaction.hset(groups, group, JSON.stringify(own)).zadd(names, 0, group).zadd(expiries, expiryOf(own), group);
}
