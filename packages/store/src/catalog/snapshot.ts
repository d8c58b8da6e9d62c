import type { Reader } from './reader.ts';
import { tables, type IndexName, type Row, type Stored, type TableName, type TableSpec } from './tables.ts';

class Table<T extends TableName> {
  readonly rows = new Map<string, Stored<T>>();
  readonly #indexes = new Map<
    string,
    { termsOf: (row: Row<T>) => readonly string[]; keys: Map<string, Set<string>> }
  >();

  constructor(spec: TableSpec<T>) {
    for (const [name, termsOf] of Object.entries<(row: Row<T>) => readonly string[]>(spec.indexes)) {
      this.#indexes.set(name, { termsOf, keys: new Map() });
    }
  }

  index(name: IndexName<T>): ReadonlyMap<string, ReadonlySet<string>> {
    return this.#indexes.get(name)?.keys ?? new Map();
  }

  set(key: string, row: Stored<T> | undefined): void {
    const before = this.rows.get(key);
    for (const { termsOf, keys } of this.#indexes.values()) {
      for (const term of before ? termsOf(before) : []) {
        keys.get(term)?.delete(key);
        if (keys.get(term)?.size === 0) keys.delete(term);
      }
      for (const term of row ? termsOf(row) : []) keys.set(term, (keys.get(term) ?? new Set<string>()).add(key));
    }
    if (row) this.rows.set(key, row);
    else this.rows.delete(key);
  }
}

/** Rows in memory, with their indexes. */
export class Snapshot implements Reader {
  version = 0;
  readonly #tables: { [T in TableName]?: Table<T> } = {};

  get<T extends TableName>(table: T, key: string): Stored<T> | undefined {
    return this.#tables[table]?.rows.get(key);
  }

  find<T extends TableName>(table: T, index: IndexName<T>, term: string): Stored<T>[] {
    const keys = this.#tables[table]?.index(index).get(term) ?? [];
    return [...keys].flatMap((key) => this.get(table, key) ?? []);
  }

  all<T extends TableName>(table: T): Stored<T>[] {
    return [...(this.#tables[table]?.rows.values() ?? [])];
  }

  terms<T extends TableName>(table: T, index: IndexName<T>): string[] {
    return [...(this.#tables[table]?.index(index).keys() ?? [])];
  }

  /** Stores a row or, given none, deletes it. */
  set<T extends TableName>(table: T, key: string, row: Stored<T> | undefined): void {
    const all: { [Name in T]?: Table<Name> } = this.#tables;
    (all[table] ??= new Table<T>(tables[table])).set(key, row);
  }
}
