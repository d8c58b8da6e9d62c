import { compareText, stringAt, valueAt, type JsonObject } from '@flotilla/core';
import { objectsAt, renameFields, type Renames } from './fields.ts';

/** A catalog row as plain JSON. The migration uses none of the catalog's types, which describe only the latest format. */
export interface RawRow {
  table: string;
  row: JsonObject;
}

const renamedTables: Record<string, string> = {};

/** By the table's name in format 1. */
const renamedFields: Record<string, Renames> = {};

/** Turns all rows of a format 1 catalog, live or from a backup, into format 2. They change in place and keep their versions. */
export function migrateRows(rows: readonly RawRow[]): void {
  listAdoptingMembers(rows);
  for (const entry of rows) {
    renameFields(entry.row, renamedFields[entry.table]);
    entry.table = renamedTables[entry.table] ?? entry.table;
  }
}

function rowsOf(rows: readonly RawRow[], table: string): JsonObject[] {
  return rows.filter((entry) => entry.table === table).map(({ row }) => row);
}

/** Format 1 has `adopt: true`. It becomes the IDs of the members on which the template's Work may already overwrite. */
function listAdoptingMembers(rows: readonly RawRow[]): void {
  const memberIds = new Map(rowsOf(rows, 'members').map((member) => [member.name, stringAt(member, 'id')]));
  const adopting = new Map<unknown, string[]>();
  for (const work of rowsOf(rows, 'works')) {
    const id = valueAt(work, 'options', 'overwrite') && memberIds.get(work.cluster);
    if (id) adopting.set(work.template, [...(adopting.get(work.template) ?? []), id]);
  }
  const list = (template: JsonObject, key: unknown) => {
    if (template.adopt === true) template.adopt = (adopting.get(key) ?? []).toSorted(compareText);
  };
  for (const object of rowsOf(rows, 'objects')) list(object, object.key);
  for (const staged of rowsOf(rows, 'staged'))
    for (const field of ['editions', 'pending', 'withdrawn'])
      for (const template of objectsAt(staged, [field, 'source', 'template'])) list(template, staged.template);
}
