import { v4 as uuid } from 'uuid';
import { hubKeys } from '../layout.ts';
import type { Connection } from '../redis/connection.ts';
import { chunks, replies } from '../redis/pipelines.ts';
import { script } from '../redis/script.ts';

/** An empty text deletes the row. */
export type RowText = [field: string, text: string];

/** How long rows that were never committed stay after the last was added. */
const abandonedAfterMs = 300_000;

/**
 * Adds rows together with their expiry. A MULTI would end the connection's WATCH.
 *
 * KEYS: the staged rows
 * ARGV: ms to keep them, then each field and its text
 */
const stage = script<null>(`
redis.call('HSET', KEYS[1], unpack(ARGV, 2))
redis.call('PEXPIRE', KEYS[1], ARGV[1])
`);

/**
 * Moves some committed rows into place, and returns the next cursor. Returns nil once the head no longer names the hash.
 *
 * KEYS: head, rows, the staged rows
 * ARGV: the cursor
 */
const moveSome = script<string | null>(`
if redis.call('HGET', KEYS[1], 'staged') ~= KEYS[3] then return nil end
local cursor, found = unpack(redis.call('HSCAN', KEYS[3], ARGV[1], 'COUNT', 1000))
local fields, puts = {}, {}
for i = 1, #found, 2 do
  fields[#fields + 1] = found[i]
  if found[i + 1] == '' then
    redis.call('HDEL', KEYS[2], found[i])
  else
    puts[#puts + 1] = found[i]
    puts[#puts + 1] = found[i + 1]
  end
end
-- A full Redis lets a script go on once it has written, so the deletion comes first.
if #fields > 0 then redis.call('HDEL', KEYS[3], unpack(fields)) end
if #puts > 0 then redis.call('HSET', KEYS[2], unpack(puts)) end
if redis.call('EXISTS', KEYS[3]) == 0 then redis.call('HDEL', KEYS[1], 'staged') end
return cursor
`);

/** Moves the rows that the head names into place. Any hub may do so, and several at once. */
export async function moveStagedRows(redis: Connection, key: string): Promise<void> {
  for (let cursor: string | null = '0'; cursor !== null;)
    cursor = await moveSome(redis, [hubKeys.head, hubKeys.rows, key], [cursor]);
}

/**
 * The rows of a commit that is too large for one MULTI, which would stop Redis for seconds. They go into a hash of their
 * own, and count from the moment that the head names it. No hub reads or commits before it has moved them into place.
 */
export class StagedRows {
  readonly key = hubKeys.stagedRows(uuid());
  #count = 0;

  constructor(private readonly redis: Connection) {}

  async add(rows: readonly RowText[]): Promise<void> {
    for (const piece of chunks(rows, 10_000)) {
      await Promise.all(
        [...chunks(piece)].map((chunk) => stage(this.redis, [this.key], [abandonedAfterMs, ...chunk.flat()])),
      );
      this.#count += piece.length;
    }
  }

  /** Whether none has expired. If they do so from now on, Redis refuses the connection's next MULTI. */
  async watch(): Promise<boolean> {
    const [, count] = await replies<[string, number]>(this.redis.pipeline().watch(this.key).hlen(this.key));
    return count === this.#count;
  }

  /** Only for rows that are known not to be committed. Ignores errors, since they also expire. */
  async drop(): Promise<void> {
    await this.redis.unlink(this.key).catch(() => {});
  }
}
