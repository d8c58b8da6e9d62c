import type { Draft } from './draft.ts';
import type { Reader } from './reader.ts';
import { MemoryTables } from './memory-tables.ts';
import { withOwnReport } from './reported-work.ts';
import { isTableName, tables, type Stored, type TableName } from './tables.ts';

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
const tableNames = Object.keys(tables)
  .filter(isTableName)
  .filter((table) => table !== 'leaders');

function keyOfRow<T extends TableName>({ table, row }: ImageRow<T>): string {
  return tables[table].keyOf(row);
}

/** Every row at this moment. Rows never change in place, so the list stays consistent however long it is kept. */
export function imageOf(reader: Reader): ImageRow[] {
  return tableNames.flatMap((table) =>
    (table === 'works' ? reader.all(table).map(withOwnReport) : reader.all(table)).map((row) => ({ table, row })),
  );
}

export function readerOf(image: readonly ImageRow[], version: number): Reader {
  const reader = Object.assign(new MemoryTables(), { version });
  for (const entry of image) reader.set(entry.table, keyOfRow(entry), entry.row);
  return reader;
}

/**
 * Makes the draft hold the rows of `saved` and no others. They keep their versions, since decisions compare those.
 * @param spared Tables that stay as they are.
 */
export function replaceAll(draft: Draft, saved: Reader, spared: readonly TableName[]): void {
  draft.version = Math.max(draft.version, saved.version) + restoreLeap;
  for (const table of tableNames) if (!spared.includes(table)) draft.copyTable(table, saved);
}
