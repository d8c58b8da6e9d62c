import type { JsonObject } from '@flotilla/core';
import type { Redis } from 'ioredis';
import { v4 as uuid } from 'uuid';
import { appendAudit } from '../audit/audit-log.ts';
import type { Codec } from '../codec.ts';
import { replaceEvents } from '../events/writes.ts';
import { hubKeys, storeFormat } from '../layout.ts';
import { chunks, execute } from '../redis/pipelines.ts';
import { migrateRows } from './rows.ts';
import { separateRows } from './separate.ts';

/** Format 1 calls a dashboard session a pass. The keys keep their expiry. */
async function renameSessions(redis: Redis): Promise<void> {
  const oldPrefix = 'flotilla:{hub}:pass:';
  const batches: AsyncIterable<string[]> = redis.scanStream({ match: `${oldPrefix}*`, count: 1000 });
  // A key may expire meanwhile, or another hub may rename it, so errors in the pipeline are ignored.
  for await (const keys of batches)
    await redis.pipeline(keys.map((key) => ['rename', key, hubKeys.session(key.slice(oldPrefix.length))])).exec();
}

/**
 * Rewrites the catalog in one MULTI, so a hub that is killed leaves it whole in either format. The head keeps its version
 * and history, so no one takes the store for one that went back in time.
 * @param redis Must be watching the head. If another hub commits or migrates first, this call changes nothing.
 */
export async function migrateCatalog(redis: Redis, codec: Codec): Promise<void> {
  await renameSessions(redis);
  const rows = Object.entries(await redis.hgetall(hubKeys.rows)).map(([field, text]) => {
    const colon = field.indexOf(':');
    const [table, key] = [field.slice(0, colon), field.slice(colon + 1)];
    return { table, key, row: codec.decode<JsonObject>(text), isSealed: !text.startsWith('{') };
  });
  for (const added of migrateRows(rows)) rows.push({ ...added, isSealed: added.table === 'objects' });
  // Format 1 does not record which changes the scheduler has observed, so status waits for its first round.
  rows.push({ table: 'unobserved', key: '*', row: { key: '*', since: 0, version: 0 }, isSealed: false });
  const transaction = redis.multi().unlink(hubKeys.rows, hubKeys.log);
  const { catalog, audit, events } = separateRows(rows);
  appendAudit(transaction, audit);
  replaceEvents(transaction, events, Date.now());
  const fields = catalog.map(({ table, key, row, isSealed }) => [`${table}:${key}`, codec.encode(row, isSealed)]);
  for (const chunk of chunks(fields)) transaction.hset(hubKeys.rows, ...chunk.flat());
  await execute(transaction.hset(hubKeys.head, { format: storeFormat, commit: uuid() }));
}
