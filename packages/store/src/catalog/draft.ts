import { sameRecord, type AuditEntry } from '@flotilla/core';
import type { AuditRecord } from '../audit/audit-log.ts';
import type { Change, Reader, Write } from './reader.ts';
import { MemoryTables } from './memory-tables.ts';
import { tables, type IndexName, type Row, type Stored, type TableName } from './tables.ts';

export function rowField(table: TableName, key: string): string {
  return `${table}:${key}`;
}

/** Uncommitted writes on top of a reader. Reads see those writes first. The reader below is never changed. */
export class Draft implements Reader {
  version: number;
  /** What the commit adds to the audit log, oldest first. */
  readonly auditRecords: AuditRecord[] = [];
  readonly #written = new MemoryTables();
  /** By table, then by key. */
  readonly #changes = new Map<TableName, Map<string, Change>>();

  constructor(private readonly base: Reader) {
    this.version = base.version;
  }

  get<T extends TableName>(table: T, key: string): Stored<T> | undefined {
    return (this.#touched(table, key) ? this.#written : this.base).get(table, key);
  }

  find<T extends TableName>(table: T, index: IndexName<T>, term: string): Stored<T>[] {
    const below = this.base.find(table, index, term);
    if (!this.#changes.has(table)) return below;
    return this.#untouched(table, below).concat(this.#written.find(table, index, term));
  }

  all<T extends TableName>(table: T): Stored<T>[] {
    return this.#untouched(table, this.base.all(table)).concat(this.#written.all(table));
  }

  terms<T extends TableName>(table: T, index: IndexName<T>): string[] {
    const terms = new Set([...this.base.terms(table, index), ...this.#written.terms(table, index)]);
    const emptied = new Set<string>();
    for (const key of this.#changes.get(table)?.keys() ?? []) {
      const before = this.base.get(table, key);
      if (before) for (const term of tables[table].indexes[index](before)) emptied.add(term);
    }
    return [...terms].filter((term) => !emptied.has(term) || this.find(table, index, term).length > 0);
  }

  put<T extends TableName>(table: T, row: Row<T>): Stored<T> {
    const stored = Object.assign({}, row, { version: ++this.version });
    this.#record(table, tables[table].keyOf(row), stored, this.version);
    return stored;
  }

  /** Gives a Work the report that its cluster's keys hold. The Work changes in memory, and its row is not written. */
  observe(work: Stored<'works'>): Stored<'works'> {
    const observed = { ...work, reportVersion: ++this.version };
    this.#record('works', tables.works.keyOf(work), observed, this.version);
    return observed;
  }

  /** Stores a row from a backup under the version that it had. */
  reinstate<T extends TableName>(table: T, row: Stored<T>): void {
    this.#record(table, tables[table].keyOf(row), row, ++this.version);
  }

  /** Replaces a table's rows with those in `from`. They keep their versions. */
  copyTable<T extends TableName>(table: T, from: Reader): void {
    const keyOf = (row: Row<T>) => tables[table].keyOf(row);
    for (const key of this.all(table).map(keyOf)) if (!from.get(table, key)) this.delete(table, key);
    for (const row of from.all(table)) this.reinstate(table, row);
  }

  delete(table: TableName, key: string): void {
    if (this.get(table, key)) this.#record(table, key, undefined, ++this.version);
  }

  write<T extends TableName>(writes: Iterable<Write<T>>): void {
    for (const write of writes) {
      if ('put' in write) this.put(write.table, write.put);
      else this.delete(write.table, write.delete);
    }
  }

  audit(entry: AuditEntry): void {
    this.auditRecords.push({ entry, version: ++this.version });
  }

  /** Takes over the writes of a draft whose base is this draft. */
  absorb(upper: Draft): void {
    for (const { table, key, after, version } of upper.changes()) this.#record(table, key, after, version);
    this.auditRecords.push(...upper.auditRecords);
    this.version = upper.version;
  }

  /** The net effect on each row against the reader below, in order of version. A write that was undone has none. */
  changes(): Change[] {
    const changes: Change[] = [];
    for (const ofTable of this.#changes.values())
      for (const change of ofTable.values()) if (change.before ?? change.after) changes.push(change);
    return changes.sort((a, b) => a.version - b.version);
  }

  #record<T extends TableName>(table: T, key: string, after: Stored<T> | undefined, version: number): void {
    const before = this.base.get(table, key);
    const ofTable = this.#changes.get(table) ?? new Map<string, Change>();
    const isUndone = before && after && ofTable.has(key) && sameRecord(before, { ...after, version: before.version });
    const change: Change<T> = { table, key, version, before, after };
    this.#written.set(table, key, isUndone ? undefined : after);
    if (isUndone) ofTable.delete(key);
    else this.#changes.set(table, ofTable.set(key, change as Change));
  }

  #touched(table: TableName, key: string): boolean {
    return this.#changes.get(table)?.has(key) ?? false;
  }

  #untouched<T extends TableName>(table: T, rows: Stored<T>[]): Stored<T>[] {
    return this.#changes.has(table) ? rows.filter((row) => !this.#touched(table, tables[table].keyOf(row))) : rows;
  }
}
