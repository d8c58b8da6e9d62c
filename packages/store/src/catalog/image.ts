import type { Draft } from './draft.ts';
import type { Reader } from './reader.ts';
import type { MemoryTables } from './memory-tables.ts';
import { withOwnReport } from './reported-work.ts';
import { tableNames, tables, type Stored, type TableName } from './tables.ts';

/** One row of a catalog that is kept outside Redis, as in a backup. */
export interface ImageRow<T extends TableName = TableName> {
  table: T;
  row: Stored<T>;
}

/**
 * How far a restore raises the version: past any version that a lost store gave out after its last backup. A step this
 * large also tells every hub that the catalog was replaced.
 */
export const restoreLeap = 1_000_000_000;

/** Who leads is a fact about the running hubs, so it is neither saved nor replaced. */
const savedTables = tableNames.filter((table) => table !== 'leaders');

/** Every row at this moment, however much later it is reached. */
export function imageOf(reader: Reader): Generator<ImageRow> {
  const others = savedTables.filter((table) => table !== 'works').map((table) => ({ table, rows: reader.each(table) }));
  const works = reader.each('works');
  return (function* () {
    for (const { table, rows } of others) for (const row of rows) yield { table, row };
    for (const work of works) yield { table: 'works', row: withOwnReport(work) };
  })();
}

export function addRows<T extends TableName>(to: MemoryTables, image: Iterable<ImageRow<T>>): MemoryTables {
  for (const { table, row } of image) to.set(table, tables[table].keyOf(row), row);
  return to;
}

/**
 * Makes the draft hold the rows of `saved` and no others. They keep their versions, since decisions compare those.
 * @param spared Tables that stay as they are.
 */
export function replaceAll(draft: Draft, saved: Reader, spared: readonly TableName[]): void {
  draft.version = Math.max(draft.version, saved.version) + restoreLeap;
  for (const table of savedTables) if (!spared.includes(table)) draft.copyTable(table, saved);
}
