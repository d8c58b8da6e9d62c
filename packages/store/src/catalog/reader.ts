import type { IndexName, Row, Stored, TableName } from './tables.ts';

/**
 * The hub's state at one moment, in which each commit shows whole or not at all. Rows are never changed in place.
 * A Work is built when it is read, so compare Works and their parts by value, and prefer `each` to `all`.
 */
export interface Reader {
  /** The highest resource version given out. */
  readonly version: number;
  get<T extends TableName>(table: T, key: string): Stored<T> | undefined;
  find<T extends TableName>(table: T, index: IndexName<T>, term: string): Stored<T>[];
  all<T extends TableName>(table: T): Stored<T>[];
  /** Like `all`, but a row is built only when it is reached. Writes after the call do not show. It can be read once. */
  each<T extends TableName>(table: T): Iterable<Stored<T>>;
  count(table: TableName): number;
  /** The terms under which an index has at least one row. */
  terms<T extends TableName>(table: T, index: IndexName<T>): string[];
}

/** One row created (no `before`), updated, or deleted (no `after`). */
export type Change<Table extends TableName = TableName> = {
  [T in Table]: { table: T; key: string; version: number; before?: Stored<T>; after?: Stored<T> };
}[Table];

/** One step of a change set: what a decision wants stored. */
export type Write<Table extends TableName = TableName> = {
  [T in Table]: { table: T; put: Row<T> } | { table: T; delete: string };
}[Table];
