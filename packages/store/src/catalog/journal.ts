import { Fault } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import type { Codec } from '../codec.ts';
import { hubKeys, storeFormat } from '../layout.ts';
import { migrateCatalog } from '../migration/catalog.ts';
import { releaseLease } from '../redis/release-lease.ts';
import { chunks, execute, replies } from '../redis/pipelines.ts';
import type { Connection } from '../redis/connection.ts';
import { appendAudit, outcomes, parseAuditRecord, type AuditRecord } from '../audit/audit-log.ts';
import { rowField } from './draft.ts';
import { noHistory, parseHistory, type History } from './history.ts';
import { readLog, claimTurn } from './scripts.ts';
import { isTableName, tables, type Stored, type TableName } from './tables.ts';

/** The latest commit. An empty store's is `emptyHead`. */
export interface Head {
  commit: string;
  version: number;
  history: History;
}

export const emptyHead: Head = { commit: '', version: 0, history: noHistory };

/** A row as Redis has it. `after` is undefined if the row was deleted. */
export interface Entry {
  table: TableName;
  key: string;
  after?: Stored<TableName>;
  /** The version of the write or the deletion. */
  version: number;
}

/** Entries that lead to a head: one commit, or several in one. */
export interface Step {
  head: Head;
  entries: readonly Entry[];
  /** What the step adds to the audit log. */
  audit?: readonly AuditRecord[];
  /** The commits on the way, if there are several. */
  through?: string[];
  /** The clusters whose keys have new reports. */
  reported?: string[];
}

interface LoggedCommit extends Head {
  parent: string;
  rows: string[];
  versions: number[];
  reported?: string[];
}

type HeadFields = Partial<Record<'format' | 'keyId' | 'handover' | 'hub' | 'commit' | 'version' | 'history', string>>;

const loggedCommits = 200;

/** A commit up to this size is logged with its rows, so that other hubs' watches see each step. */
const loggedTextLength = 32 * 1024;

/** Refuses a store whose format is newer than this release's or older than `oldestFormat`, or whose key the codec lacks. */
export function checkHead({ format, keyId, handover }: HeadFields, codec: Codec, oldestFormat = storeFormat): void {
  if (Number(format ?? storeFormat) < oldestFormat) {
    const advice = 'Start a hub of this version first, which migrates it';
    throw new Fault('ServiceUnavailable', `The data in Redis has format ${format}, not ${storeFormat}. ${advice}.`);
  }
  if (Number(format ?? storeFormat) > storeFormat) {
    throw new Fault(
      'BadRequest',
      `The data in Redis has format ${format}, and this Flotilla reads up to ${storeFormat}. Upgrade it.`,
    );
  }
  if (keyId) codec.follow(keyId, handover);
}

/**
 * Reads and writes the catalog in Redis. A commit is one MULTI, so Redis serves other clients while it receives the rows,
 * and stores all or none of them with their log entry. Redis refuses the commit if the watched head has changed.
 */
export class Journal {
  /** Identifies this process in its announcements, and in its claim to the turn. */
  readonly id = uuid();
  #hasTurn = false;

  /** @param redis A dedicated connection, since WATCH applies to a whole connection. */
  constructor(
    readonly redis: Connection,
    private readonly codec: Codec,
    private readonly hubName: string,
  ) {}

  /** Migrates a store of an older format first. `mustYield` says that another hub has claimed the next commit. */
  async watchHead(): Promise<{ head: Head; mustYield: boolean }> {
    const watch = this.redis.pipeline().unwatch().watch(hubKeys.head).hgetall(hubKeys.head).get(hubKeys.turn);
    const [, , fields, turn] = await replies<[string, string, HeadFields, string | null]>(watch);
    this.#hasTurn = turn === this.id;
    const head = this.#toHead(fields, 1);
    if (Number(fields.format) < storeFormat) return migrateCatalog(this.redis, this.codec).then(() => this.watchHead());
    return { head, mustYield: turn !== null && !this.#hasTurn };
  }

  /** Asks the other hubs to delay their commits for this long, or until `endTurn`. This is for fairness, not safety. */
  async claimTurn(ms: number): Promise<void> {
    await claimTurn(this.redis, [hubKeys.turn], [this.id, Math.round(ms)]);
  }

  /** Ignores errors, since a turn also expires. */
  async endTurn(): Promise<void> {
    if (this.#hasTurn) await releaseLease(this.redis, [hubKeys.turn], [this.id]).catch(() => {});
    this.#hasTurn = false;
  }

  /** Returns false if another commit came first. Call it right after `watchHead`, since a reconnect would lose the WATCH. */
  async commit(parent: Head, { head, entries, audit = [], reported }: Step): Promise<boolean> {
    const rows = entries.map(({ table, key }) => rowField(table, key));
    const texts = entries.map(({ table, after }) => (after ? this.#encode(table, after) : ''));
    const transaction = this.redis.multi();
    for (const chunk of chunks(rows.map((field, at) => [field, texts[at] ?? ''] as const))) {
      const puts = chunk.filter(([, text]) => text).flat();
      const deletes = chunk.flatMap(([field, text]) => (text ? [] : field));
      if (puts.length > 0) transaction.hset(hubKeys.rows, ...puts);
      if (deletes.length > 0) transaction.hdel(hubKeys.rows, ...deletes);
    }
    appendAudit(transaction, audit);
    const versions = entries.map((one) => one.version);
    const logged: LoggedCommit = { ...head, parent: parent.commit, rows, versions, reported };
    const isSmall = texts.reduce((sum, text) => sum + text.length, 0) <= loggedTextLength;
    const fields = ['entry', JSON.stringify(logged), 'texts', isSmall ? JSON.stringify(texts) : ''];
    const identity = { format: storeFormat, keyId: this.codec.keyId, hub: this.hubName };
    transaction
      .xadd(hubKeys.log, 'MAXLEN', loggedCommits, `${head.version}-0`, ...fields)
      .hset(hubKeys.head, { ...identity, ...head, history: JSON.stringify(head.history) })
      .publish(hubKeys.log, this.id);
    return (await execute(transaction)) !== undefined;
  }

  /** Reads the head and every row without MULTI, which a full Redis may refuse. */
  async readAll(): Promise<Step> {
    for (;;) {
      const read = this.redis.pipeline().hgetall(hubKeys.head).hgetall(hubKeys.rows).hget(hubKeys.head, 'commit');
      const [fields, rows, commit] = await replies<[HeadFields, Record<string, string>, string | null]>(read);
      if ((commit ?? undefined) !== fields.commit) continue;
      const head = this.#toHead(fields);
      return {
        head,
        entries: Object.entries(rows).flatMap(([field, text]) => this.#toEntry(field, text, head.version)),
      };
    }
  }

  /**
   * The commits after `known`. The first step has the audit records of all.
   * undefined if the log does not continue from it, as when Redis was emptied or restored.
   */
  async readSince(known: Head): Promise<Step[] | undefined> {
    const keys = [hubKeys.log, hubKeys.rows, ...outcomes.map(hubKeys.audit)];
    const [log, present, ...audit] = await readLog(this.redis, keys, [known.version]);
    const commits = log.map(([, [, entry, , texts]]) => ({ ...(JSON.parse(entry) as LoggedCommit), texts }));
    if (commits[0]?.parent !== known.commit) return undefined;

    const steps: Step[] = [];
    const merged = new Map<string, number | undefined>();
    for (const [index, { commit, version, history, rows, versions, reported, texts }] of commits.entries()) {
      const head = { commit, version, history };
      if (texts && merged.size === 0) {
        const bodies = JSON.parse(texts) as string[];
        steps.push({
          head,
          reported,
          entries: rows.flatMap((field, at) => this.#toEntry(field, bodies[at], versions[at] ?? version)),
        });
        continue;
      }
      rows.forEach((field, at) => merged.set(field, versions[at]));
      if (index < commits.length - 1) continue;
      const entries = present.flatMap(([field, text]) => this.#toEntry(field, text, merged.get(field) ?? version));
      const all = commits.slice(steps.length);
      const through = all.slice(0, -1).map((one) => one.commit);
      steps.push({ head, entries, through, reported: all.flatMap((one) => one.reported ?? []) });
    }
    return steps.map((step, at) => (at === 0 ? { ...step, audit: audit.flat().map(parseAuditRecord) } : step));
  }

  #toHead(fields: HeadFields, oldestFormat?: number): Head {
    checkHead(fields, this.codec, oldestFormat);
    if (fields.hub && fields.hub !== this.hubName) {
      throw new Fault(
        'BadRequest',
        `This Redis belongs to the hub named ${fields.hub}, which owns its objects by that name. Pass --name ${fields.hub}.`,
      );
    }
    const { commit, version, history } = fields;
    return commit ? { commit, version: Number(version), history: parseHistory(history) } : emptyHead;
  }

  #encode<T extends TableName>(table: T, row: Stored<T>): string {
    const stored = tables[table].stored?.(row) ?? row;
    return this.codec.encode(stored, tables[table].sealed?.(stored) ?? false);
  }

  #toEntry(field: string, text: string | undefined, deletedAt: number): Entry[] {
    const table = field.slice(0, field.indexOf(':'));
    if (!isTableName(table)) return [];
    const after = text ? this.codec.decode<Stored<TableName>>(text) : undefined;
    return [{ table, key: field.slice(table.length + 1), after, version: after?.version ?? deletedAt }];
  }
}
