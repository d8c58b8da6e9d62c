import { Fault } from '@flotilla/core';
import type { Redis } from 'ioredis';
import { v4 as uuid } from 'uuid';
import type { Codec } from '../codec.ts';
import { hubKeys, storeFormat } from '../layout.ts';
import { chunks, execute, replies } from '../redis/connect.ts';
import { rowField } from './draft.ts';
import type { Change } from './reader.ts';
import { isTableName, tables, type Stored, type TableName } from './tables.ts';

/** The latest commit. An empty store's is `emptyHead`. */
export interface Head {
  commit: string;
  version: number;
}

export const emptyHead: Head = { commit: '', version: 0 };

/** A row as Redis has it, or its absence. */
export interface Entry {
  table: TableName;
  key: string;
  row: Stored<TableName> | undefined;
}

type HeadFields = Partial<Record<'format' | 'keyId' | 'hub' | 'commit' | 'version', string>>;

const loggedCommits = 200;

/** Refuses a store that this release or this key must not touch. */
export function checkHead({ format, keyId }: HeadFields, codec: Codec): void {
  if (Number(format ?? storeFormat) > storeFormat) {
    throw new Fault(
      'BadRequest',
      `The data in Redis has format ${format}, and this Flotilla reads up to ${storeFormat}. Upgrade it.`,
    );
  }
  if (keyId) codec.requireKey(keyId);
}

/**
 * The catalog's form in Redis. A commit is one MULTI, so Redis takes the bodies in at leisure and stores them all or
 * none, together with the log entry that marks them as changed. It is refused unless the head is still the one watched.
 */
export class Journal {
  /** @param redis A connection for this alone, since WATCH is the connection's. */
  constructor(
    private readonly redis: Redis,
    private readonly codec: Codec,
    private readonly hubName: string,
  ) {}

  async watchHead(): Promise<Head> {
    const watch = this.redis.pipeline().unwatch().watch(hubKeys.head).hgetall(hubKeys.head);
    const [, , fields] = await replies<[string, string, HeadFields]>(watch);
    return this.#toHead(fields);
  }

  /** Call it with no wait after `watchHead`. Gives the new head, or nothing if another commit came first. */
  async commit(parent: Head, changes: readonly Change[], version: number): Promise<Head | undefined> {
    const head = { commit: uuid(), version };
    const transaction = this.redis.multi();
    for (const chunk of chunks(changes)) {
      const puts = chunk.flatMap(({ table, key, after }) =>
        after ? [rowField(table, key), this.#encode(table, after)] : [],
      );
      const deletes = chunk.flatMap(({ table, key, after }) => (after ? [] : rowField(table, key)));
      if (puts.length > 0) transaction.hset(hubKeys.rows, ...puts);
      if (deletes.length > 0) transaction.hdel(hubKeys.rows, ...deletes);
    }
    const entry = { parent: parent.commit, rows: changes.map(({ table, key }) => rowField(table, key)) };
    transaction
      .xadd(hubKeys.log, 'MAXLEN', loggedCommits, `${version}-0`, 'entry', JSON.stringify(entry))
      .hset(hubKeys.head, { format: storeFormat, keyId: this.codec.keyId, hub: this.hubName, ...head });
    return (await execute(transaction)) && head;
  }

  async readAll(): Promise<{ head: Head; entries: Entry[] }> {
    await this.redis.unwatch();
    const read = this.redis.multi().hgetall(hubKeys.head).hgetall(hubKeys.rows);
    const [fields, rows] = await replies<[HeadFields, Record<string, string>]>(read);
    const head = this.#toHead(fields);
    return { head, entries: Object.entries(rows).flatMap(([field, text]) => this.#toEntry(field, text)) };
  }

  /** What others changed after `known`, or nothing if the log does not lead on from it: Redis was emptied or restored. */
  async readSince(known: Head): Promise<{ head: Head; entries: Entry[] } | undefined> {
    await this.redis.unwatch();
    for (;;) {
      const readLog = this.redis.multi().hgetall(hubKeys.head).xrange(hubKeys.log, `(${known.version}-0`, '+');
      const [fields, log] = await replies<[HeadFields, [string, [string, string]][]]>(readLog);
      const commits = log.map(([, [, entry]]) => this.codec.decode<{ parent: string; rows: string[] }>(entry));
      if (commits[0]?.parent !== known.commit) return undefined;

      const touched = [...new Set(commits.flatMap(({ rows }) => rows))];
      const readRows = this.redis.multi().hget(hubKeys.head, 'commit');
      for (const chunk of chunks(touched)) readRows.hmget(hubKeys.rows, ...chunk);
      const [commit, ...parts] = await replies<[string, ...(string | null)[][]]>(readRows);
      if (commit !== fields.commit) continue;
      const texts = parts.flat();
      return { head: this.#toHead(fields), entries: touched.flatMap((field, at) => this.#toEntry(field, texts[at])) };
    }
  }

  #toHead(fields: HeadFields): Head {
    checkHead(fields, this.codec);
    if (fields.hub && fields.hub !== this.hubName) {
      throw new Fault(
        'BadRequest',
        `This Redis belongs to the hub named ${fields.hub}, which owns its objects by that name. Pass --name ${fields.hub}.`,
      );
    }
    return fields.commit ? { commit: fields.commit, version: Number(fields.version) } : emptyHead;
  }

  #encode<T extends TableName>(table: T, row: Stored<T>): string {
    return this.codec.encode(row, tables[table].sealed?.(row) ?? false);
  }

  #toEntry(field: string, text: string | null | undefined): Entry[] {
    const table = field.slice(0, field.indexOf(':'));
    if (!isTableName(table)) return [];
    return [
      { table, key: field.slice(table.length + 1), row: text ? this.codec.decode<Stored<TableName>>(text) : undefined },
    ];
  }
}
