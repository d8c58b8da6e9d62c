import type { Change, Reader, Write } from './reader.ts';
import { Snapshot } from './snapshot.ts';
import { tables, type IndexName, type Row, type Stored, type TableName } from './tables.ts';

export function rowField(table: TableName, key: string): string {
  return `${table}:${key}`;
}

/** An overlay on a reader. Reads see its own writes first and fall through; the reader below is never changed. */
export class Draft implements Reader {
  version: number;
  readonly #written = new Snapshot();
  readonly #changes = new Map<string, Change>();

  constructor(private readonly base: Reader) {
    this.version = base.version;
  }

  get<T extends TableName>(table: T, key: string): Stored<T> | undefined {
    return (this.#touched(table, key) ? this.#written : this.base).get(table, key);
  }

  find<T extends TableName>(table: T, index: IndexName<T>, term: string): Stored<T>[] {
    return this.#untouched(table, this.base.find(table, index, term)).concat(this.#written.find(table, index, term));
  }

  all<T extends TableName>(table: T): Stored<T>[] {
    return this.#untouched(table, this.base.all(table)).concat(this.#written.all(table));
  }

  terms<T extends TableName>(table: T, index: IndexName<T>): string[] {
    const terms = new Set([...this.base.terms(table, index), ...this.#written.terms(table, index)]);
    const emptied = new Set<string>();
    for (const change of this.#changes.values()) {
      const before = change.table === table && this.base.get(table, change.key);
      if (before) for (const term of tables[table].indexes[index](before)) emptied.add(term);
    }
    return [...terms].filter((term) => !emptied.has(term) || this.find(table, index, term).length > 0);
  }

  put<T extends TableName>(table: T, row: Row<T>): Stored<T> {
    const stored = { ...row, version: ++this.version };
    this.#record(table, tables[table].keyOf(row), stored, this.version);
    return stored;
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

  /** Takes over the writes of a draft that was laid on this one. */
  absorb(upper: Draft): void {
    for (const { table, key, after, version } of upper.changes()) this.#record(table, key, after, version);
    this.version = upper.version;
  }

  /** The net effect on each row against the reader below, in order of version. */
  changes(): Change[] {
    return [...this.#changes.values()].filter(({ before, after }) => before ?? after);
  }

  #record<T extends TableName>(table: T, key: string, after: Stored<T> | undefined, version: number): void {
    const change: Change<T> = { table, key, version, before: this.base.get(table, key), after };
    this.#written.set(table, key, after);
    this.#changes.delete(rowField(table, key));
    this.#changes.set(rowField(table, key), change as Change);
  }

  #touched(table: TableName, key: string): boolean {
    return this.#changes.size > 0 && this.#changes.has(rowField(table, key));
  }

  #untouched<T extends TableName>(table: T, rows: Stored<T>[]): Stored<T>[] {
    return this.#changes.size === 0 ? rows : rows.filter((row) => !this.#touched(table, tables[table].keyOf(row)));
  }
}
