import { setImmediate } from 'node:timers/promises';
import { Fault } from '@flotilla/core';
import { LogEntry, loggedRows, type LoggedCommit } from './log-entry.ts';
import { v4 as uuid } from 'uuid';
import type { Codec } from '../codec.ts';
import { hubKeys, storeFormat } from '../layout.ts';
import { migrateCatalog } from '../migration/catalog.ts';
import { releaseLease } from '../redis/release-lease.ts';
import { chunks, execute, replies } from '../redis/pipelines.ts';
import type { Connection } from '../redis/connection.ts';
import { appendAudit, outcomes, parseAuditRecord, type AuditRecord } from '../audit/audit-log.ts';
import { emptyHead, parseHistory, type Head } from './history.ts';
import { readLog, claimTurn } from './scripts.ts';
import { moveStagedRows, StagedRows, type RowText } from './staged-rows.ts';
import { MemoryTables } from './memory-tables.ts';
import { decodeRow, encodeRow, rowField, type Entry } from './row-text.ts';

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

/** A part of a commit. */
export type Piece = Pick<Step, 'entries' | 'reported'>;

type HeadFields = Partial<
  Record<'format' | 'keyId' | 'handover' | 'hub' | 'commit' | 'version' | 'history' | 'staged', string>
>;

const loggedCommits = 200;

const rowsPerScan = 2000;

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
  /** Which of the connection's lives is watching the head. */
  #watchingIn = 0;

  /** @param redis A dedicated connection, since WATCH applies to a whole connection. */
  constructor(
    readonly redis: Connection,
    private readonly codec: Codec,
    private readonly hubName: string,
  ) {}

  /** Migrates a store of an older format, or moves staged rows, first. `mustYield` says that another hub has claimed the next commit. */
  async watchHead(): Promise<{ head: Head; mustYield: boolean }> {
    const watch = this.redis.pipeline().unwatch().watch(hubKeys.head).hgetall(hubKeys.head).get(hubKeys.turn);
    const [, , fields, turn] = await replies<[string, string, HeadFields, string | null]>(watch);
    this.#hasTurn = turn === this.id;
    this.#watchingIn = this.redis.connects;
    const head = this.#toHead(fields, 1);
    if (Number(fields.format) < storeFormat) return migrateCatalog(this.redis, this.codec).then(() => this.watchHead());
    if (fields.staged) return moveStagedRows(this.redis, fields.staged).then(() => this.watchHead());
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

  /** Returns false if another commit came since `watchHead`, or may have. */
  async commit(parent: Head, { head, audit = [] }: Pick<Step, 'head' | 'audit'>, pieces: Iterable<Piece>) {
    const [entry, staged] = [new LogEntry(), new StagedRows(this.redis)];
    const rows: RowText[] = [];
    try {
      for (const { entries, reported = [] } of pieces) {
        entry.addReported(reported);
        for (const { table, key, after, version } of entries) {
          const [field, text] = [rowField(table, key), after ? encodeRow(this.codec, table, after) : ''];
          entry.addRow(field, text, version);
          rows.push([field, text]);
        }
        if (!entry.namesRows) await staged.add(rows.splice(0));
      }
    } catch (error) {
      await staged.drop();
      throw error;
    }

    const isReady = (entry.namesRows || (await staged.watch())) && this.redis.connects === this.#watchingIn;
    const transaction = this.redis.multi();
    if (!entry.namesRows) transaction.persist(staged.key).hset(hubKeys.head, 'staged', staged.key);
    for (const chunk of chunks(rows)) {
      const puts = chunk.filter(([, text]) => text).flat();
      const deletes = chunk.flatMap(([field, text]) => (text ? [] : field));
      if (puts.length > 0) transaction.hset(hubKeys.rows, ...puts);
      if (deletes.length > 0) transaction.hdel(hubKeys.rows, ...deletes);
    }
    appendAudit(transaction, audit);
    const identity = { format: storeFormat, keyId: this.codec.keyId, hub: this.hubName };
    transaction
      .xadd(hubKeys.log, 'MAXLEN', loggedCommits, `${head.version}-0`, ...entry.fields(parent, head))
      .hset(hubKeys.head, { ...identity, ...head, history: JSON.stringify(head.history) })
      .publish(hubKeys.log, this.id);
    if (isReady && (await execute(transaction))) return true;
    if (!entry.namesRows) await staged.drop();
    return false;
  }

  /** Reads every row, a few at a time and without MULTI, which a full Redis may refuse. Other hubs may commit meanwhile. */
  async readAll(): Promise<{ head: Head; rows: MemoryTables }> {
    for (;;) {
      const all = await this.#scan();
      if (all) return all;
    }
  }

  /**
   * A scan returns every row that stays as it is. The log gives the others, and is followed all along so that it cannot
   * move out of reach. undefined if it has done so all the same, or the cursor is of a former connection.
   */
  async #scan(): Promise<{ head: Head; rows: MemoryTables } | undefined> {
    const [rows, { connects }] = [new MemoryTables(), this.redis];
    const scanFrom = (cursor: string) => {
      const read = this.redis.pipeline().hscan(hubKeys.rows, cursor, 'COUNT', rowsPerScan).hgetall(hubKeys.head);
      return replies<[[cursor: string, pairs: string[]], HeadFields]>(read);
    };
    const take = (entry: Entry | undefined) => entry && rows.set(entry.table, entry.key, entry.after);

    const first: HeadFields = await this.redis.hgetall(hubKeys.head);
    let head = this.#toHead(first);
    if (first.staged) await moveStagedRows(this.redis, first.staged);
    for (let scanned = await scanFrom('0'); ;) {
      const [[cursor, pairs], fields] = scanned;
      const steps = this.#toHead(fields).commit === head.commit ? [] : await this.readSince(head);
      if (!steps || this.redis.connects !== connects) return undefined;
      head = steps.at(-1)?.head ?? head;
      // Redis finds the next rows while these are decoded. The request leaves in this turn of the event loop.
      const next = cursor === '0' ? undefined : scanFrom(cursor);
      const taken = setImmediate().then(() => {
        for (let at = 0; at < pairs.length; at += 2) take(decodeRow(this.codec, pairs[at] ?? '', pairs[at + 1], 0));
        for (const { entries } of steps) entries.forEach(take);
      });
      const [more] = await Promise.all([next, taken]);
      if (!more) return { head, rows: Object.assign(rows, { version: head.version }) };
      scanned = more;
    }
  }

  /**
   * The commits after `known`. The first step has the audit records of all.
   * undefined if the log does not continue from it, as when Redis was emptied or restored, or too many rows have changed.
   */
  async readSince(known: Head): Promise<Step[] | undefined> {
    const keys = [hubKeys.log, hubKeys.rows, ...outcomes.map(hubKeys.audit)];
    const reply = await readLog(this.redis, keys, [known.version, 2 * loggedRows]);
    if (!reply) return undefined;
    const [log, present, ...audit] = reply;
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
          entries: rows.flatMap((field, at) => decodeRow(this.codec, field, bodies[at], versions[at] ?? version) ?? []),
        });
        continue;
      }
      rows.forEach((field, at) => merged.set(field, versions[at]));
      if (index < commits.length - 1) continue;
      const entries = present.flatMap(
        ([field, text]) => decodeRow(this.codec, field, text, merged.get(field) ?? version) ?? [],
      );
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
}
