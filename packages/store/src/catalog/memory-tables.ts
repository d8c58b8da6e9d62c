import type { Reader } from './reader.ts';
import type { Target } from './rows.ts';
import { tables, type IndexName, type Stored, type TableName, type TableSpec } from './tables.ts';
import { WorksTable } from './works-table.ts';

type Index = Map<string, Set<string>>;

function enter(index: Index, terms: readonly string[], key: string): void {
  for (const term of terms) if (!index.get(term)?.add(key)) index.set(term, new Set([key]));
}

interface Table<T extends TableName> {
  get(key: string): Stored<T> | undefined;
  find(index: IndexName<T>, term: string): Stored<T>[];
  all(): Stored<T>[];
  each(): Iterable<Stored<T>>;
  count(): number;
  terms(index: IndexName<T>): string[];
  set(key: string, row: Stored<T> | undefined): void;
}

class PlainTable<T extends TableName> implements Table<T> {
  readonly #rows = new Map<string, Stored<T>>();
  /** An index is built when it is first read, since a draft reads few of them. */
  readonly #indexes = new Map<IndexName<T>, Index>();
  readonly #shared = new Map<string, Target>();

  constructor(private readonly spec: TableSpec<T>) {}

  get(key: string): Stored<T> | undefined {
    return this.#rows.get(key);
  }

  find(index: IndexName<T>, term: string): Stored<T>[] {
    const found: Stored<T>[] = [];
    for (const key of this.#index(index).get(term) ?? []) {
      const row = this.#rows.get(key);
      if (row) found.push(row);
    }
    return found;
  }

  all(): Stored<T>[] {
    return [...this.#rows.values()];
  }

  each(): Iterable<Stored<T>> {
    return this.all();
  }

  count(): number {
    return this.#rows.size;
  }

  terms(index: IndexName<T>): string[] {
    return [...this.#index(index).keys()];
  }

  #index(name: IndexName<T>): ReadonlyMap<string, ReadonlySet<string>> {
    const known = this.#indexes.get(name);
    if (known) return known;
    const index: Index = new Map();
    for (const [key, row] of this.#rows) enter(index, this.spec.indexes[name](row), key);
    this.#indexes.set(name, index);
    return index;
  }

  set(key: string, row: Stored<T> | undefined): void {
    const before = this.#rows.get(key);
    for (const [name, index] of this.#indexes) {
      const termsOf = this.spec.indexes[name];
      for (const term of before ? termsOf(before) : []) {
        index.get(term)?.delete(key);
        if (index.get(term)?.size === 0) index.delete(term);
      }
      if (row) enter(index, termsOf(row), key);
    }
    if (row) this.spec.share?.(row, this.#shared);
    if (row) this.#rows.set(key, row);
    else this.#rows.delete(key);
  }
}

/** Rows in memory, with their indexes. */
export class MemoryTables implements Reader {
  version = 0;
  readonly #tables: { [T in TableName]?: Table<T> };

  /** @param plainWrites How many Works are set before any is packed. Packing does not pay for tables that live briefly. */
  constructor(plainWrites = 0) {
    this.#tables = { works: new WorksTable(plainWrites) };
  }

  get<T extends TableName>(table: T, key: string): Stored<T> | undefined {
    return this.#tables[table]?.get(key);
  }

  find<T extends TableName>(table: T, index: IndexName<T>, term: string): Stored<T>[] {
    return this.#tables[table]?.find(index, term) ?? [];
  }

  all<T extends TableName>(table: T): Stored<T>[] {
    return this.#tables[table]?.all() ?? [];
  }

  each<T extends TableName>(table: T): Iterable<Stored<T>> {
    return this.#tables[table]?.each() ?? [];
  }

  count(table: TableName): number {
    return this.#tables[table]?.count() ?? 0;
  }

  terms<T extends TableName>(table: T, index: IndexName<T>): string[] {
    return this.#tables[table]?.terms(index) ?? [];
  }

  /** undefined deletes the row. */
  set<T extends TableName>(table: T, key: string, row: Stored<T> | undefined): void {
    const all: { [Name in T]?: Table<Name> } = this.#tables;
    (all[table] ??= new PlainTable<T>(tables[table])).set(key, row);
  }
}
