import { compareText, listAt, stringAt, valueAt, type JsonObject } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import { objectsAt, renameFields, type Renames } from './fields.ts';
import { leftCopiesOf } from './left-copies.ts';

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

/**
 * Turns all rows of a format 1 catalog, live or from a backup, into format 2. They change in place and keep their versions.
 * @returns The rows to add.
 */
export function migrateRows(rows: readonly RawRow[]): (RawRow & { key: string })[] {
  listAdoptingMembers(rows);
  // Format 1 stores its default like a number that the user has set.
  for (const member of rowsOf(rows, 'members')) if (member.workers === 8) delete member.workers;
  for (const snapshot of rowsOf(rows, 'staged').flatMap(snapshotsOf))
    renameFields(snapshot, { 'source.deletions.whole': 'atomic', source: 'desired' });
  for (const { row } of rows)
    for (const removal of [...objectsAt(row, ['required']), ...objectsAt(row, ['tombstone'])])
      if (removal.brake === 'precious') removal.brake = 'critical';
  for (const entry of rows) {
    renameFields(entry.row, renamedFields[entry.table]);
    entry.table = renamedTables[entry.table] ?? entry.table;
  }
  return [
    ...applicationsOf(rowsOf(rows, 'objects')).map((row) => ({ table: 'objects', key: row.key, row })),
    ...leftCopiesOf(rowsOf(rows, 'events'), rowsOf(rows, 'members')),
  ];
}

/** In format 1 an application is only a name on its objects. Its Application gets the age and version of the oldest. */
function applicationsOf(objects: JsonObject[]) {
  const memberships = objects.flatMap((object) =>
    listAt(object, 'applications').map((name) => [name, object] as const),
  );
  const oldestLast = memberships.sort(([, a], [, b]) => Number(b.createdAt) - Number(a.createdAt));
  return [...new Map(oldestLast)].map(([name, { createdAt, version, applyId }]) => ({
    key: JSON.stringify(['flotilla.dev', 'Application', '', name]),
    body: { apiVersion: 'flotilla.dev/v1alpha1', kind: 'Application', metadata: { name }, spec: {} },
    plural: 'applications',
    uid: uuid(),
    generation: 1,
    ownership: [{ manager: 'flotilla' }],
    exported: false,
    applications: [],
    implicit: true,
    createdAt,
    version,
    applyId,
  }));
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
