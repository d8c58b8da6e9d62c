import type { Table } from '@flotilla/client';
import { hubKinds, isKind, type Columns, type KindInfo, type Layout } from '@flotilla/core';

/** The columns of one of the hub's own kinds, which only the hub knows. They work on the objects in these tables. */
export function layoutOfTables(kind: KindInfo, tables: Table[]): Layout {
  const cells = new Map(tables.flatMap(({ rows }) => rows).map((row) => [row.object, row.cells]));
  const usual: Columns = {};
  const wide: Columns = {};
  for (const [index, { name, priority }] of (tables[0]?.columnDefinitions ?? []).entries()) {
    // kubectl needs a name in each row, but that of a Work is long and only repeats the other columns.
    const isWide = priority > 0 || (name === 'Name' && isKind(kind, hubKinds.work));
    (isWide ? wide : usual)[name.toUpperCase()] = (object) => cells.get(object)?.[index]?.replace(/^<none>$/, '');
  }
  return { usual, wide };
}
