import type { Connection } from '../redis/connection.ts';
import type { AuditRecord } from '../audit/audit-log.ts';
import { AuditTail } from '../audit/audit-tail.ts';
import type { Head } from './history.ts';
import type { Reader } from './reader.ts';
import type { Entry } from './row-text.ts';
import { tableNames, tables, type TableName } from './tables.ts';

const rememberedCommits = 20_000;

/** The commits that led to a mirror's state. If Redis's head is an earlier one of them, Redis has lost the rest. */
export class RecentCommits {
  #commits: string[] = [];
  #audit = new AuditTail();
  #confirmed: Partial<Pick<Connection, 'serverId' | 'connects'>> = {};

  /** The latest of the commits' audit records. */
  get audit(): AuditRecord[] {
    return this.#audit.all();
  }

  add(commits: string[], audit: readonly AuditRecord[] = []): void {
    this.#audit.add(audit, performance.now());
    this.#commits.push(...commits.filter(Boolean));
    if (this.#commits.length > 2 * rememberedCommits) this.#commits = this.#commits.slice(-rememberedCommits);
  }

  clear(): void {
    this.#commits = [];
    this.#audit = new AuditTail();
  }

  /** Notes that this server has every one of the commits. */
  confirmedBy({ serverId, connects }: Connection): void {
    this.#confirmed = { serverId, connects };
    this.#audit.trim(performance.now());
  }

  /** A commit counts only while the changes after it can be written back with their audit records. */
  includes({ commit, version }: Head): boolean {
    return this.#audit.reachesBackTo(version) && this.#commits.includes(commit);
  }

  /** Whether a replica may have taken over since `confirmedBy`, as opposed to someone giving Redis older data. */
  mayHaveFailedOver({ serverId, connects, wasPromoted }: Connection): boolean {
    if (connects === this.#confirmed.connects || wasPromoted === false) return false;
    return !wasPromoted || serverId === undefined || serverId !== this.#confirmed.serverId;
  }
}

function* lostOf<T extends TableName>(table: T, earlier: Reader, reader: Reader): Generator<Entry> {
  for (const row of reader.each(table)) {
    const key = tables[table].keyOf(row);
    if (earlier.get(table, key)?.version !== row.version) yield { table, key, after: row, version: row.version };
  }
  for (const row of earlier.each(table)) {
    const key = tables[table].keyOf(row);
    if (!reader.get(table, key)) yield { table, key, version: reader.version };
  }
}

/** The writes and deletions that turn the rows of an earlier commit into the reader's rows. */
export function lostSince(earlier: Reader, reader: Reader): Entry[] {
  return tableNames.flatMap((table) => [...lostOf(table, earlier, reader)]);
}
