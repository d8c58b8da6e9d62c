import { compareText, stringAt, valueAt, type JsonObject } from '@flotilla/core';
import { objectsAt, renameFields, type Renames } from './fields.ts';

/** A catalog row as plain JSON. The migration uses none of the catalog's types, which describe only the latest format. */
export interface RawRow {
  table: string;
  row: JsonObject;
}

const renamedTables: Record<string, string> = { revisions: 'manifests' };

/** By the table's name in format 1. */
const renamedFields: Record<string, Renames> = {
  objects: { confined: 'namespaceScoped', whole: 'atomic' },
  deletions: { whole: 'atomic', held: 'deferred' },
  bindings: { holds: 'waitReasons' },
  works: {
    revision: 'manifestId',
    awaited: 'awaitedManifestId',
    'restored.revision': 'manifestId',
    rivals: 'blockedBy',
  },
  staged: {
    'pending.whole': 'atomic',
    'before.revision': 'manifestId',
    editions: 'snapshots',
    holds: 'waitReasons',
    seen: 'observedVersion',
    losses: 'lostCopies',
  },
  rollouts: { positions: 'clusterRevisions', takenBackFrom: 'rolledBackFrom', 'progress.hurried': 'expedited' },
};

/** Turns all rows of a format 1 catalog, live or from a backup, into format 2. They change in place and keep their versions. */
export function migrateRows(rows: readonly RawRow[]): void {
  listAdoptingMembers(rows);
  for (const snapshot of rowsOf(rows, 'staged').flatMap(snapshotsOf))
    renameFields(snapshot, { 'source.deletions.whole': 'atomic', source: 'desired' });
  for (const { row } of rows)
    for (const removal of [...objectsAt(row, ['required']), ...objectsAt(row, ['tombstone'])])
      if (removal.brake === 'precious') removal.brake = 'critical';
  for (const entry of rows) {
    renameFields(entry.row, renamedFields[entry.table]);
    entry.table = renamedTables[entry.table] ?? entry.table;
  }
}

function rowsOf(rows: readonly RawRow[], table: string): JsonObject[] {
  return rows.filter((entry) => entry.table === table).map(({ row }) => row);
}

function snapshotsOf({ editions, pending, withdrawn }: JsonObject): JsonObject[] {
  return [editions, pending, withdrawn].flatMap((value) => objectsAt(value, []));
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
    for (const template of objectsAt(snapshotsOf(staged), ['source', 'template'])) list(template, staged.template);
}
