/** How the catalog's rows are written in Redis. */
import type { Json, JsonObject } from '@flotilla/core';
import type { Codec } from '../codec.ts';
import { isTableName, partsOfWorkKey, tables, type Stored, type TableName } from './tables.ts';

/** A row as Redis has it. `after` is undefined if the row was deleted. */
export interface Entry {
  table: TableName;
  key: string;
  after?: Stored<TableName>;
  /** The version of the write or the deletion. */
  version: number;
}

/** A Work's usual fields are stored as a list under `_`, in this order. Any field may also be stored under its name. */
const listedFields: readonly string[] = [
  'id',
  'version',
  'generation',
  'createdAt',
  'templateUid',
  'manifestId',
  'options',
  'reportVersion',
  'memberUid',
  'everApplied',
  'everHealthy',
  'changedAt',
  'replacedAt',
] satisfies (keyof Stored<'works'>)[];

/** The row's key has the cluster and the template. */
const unnamedFields = new Set([...listedFields, 'cluster', 'template']);

function shortened(work: object): object {
  const values: unknown[] = listedFields.map((name) => Reflect.get(work, name));
  const short: Record<string, unknown> = { _: values.slice(0, values.findLastIndex((one) => one !== undefined) + 1) };
  for (const name in work) if (!unnamedFields.has(name)) short[name] = Reflect.get(work, name);
  return short;
}

function spelledOut(key: string, short: JsonObject & { _?: Json[] }): object {
  const [cluster, template] = partsOfWorkKey(key);
  const work: JsonObject = { cluster, template };
  listedFields.forEach((name, at) => {
    const value = short._?.[at] ?? undefined;
    if (value !== undefined) work[name] = value;
  });
  for (const name in short) if (name !== '_') work[name] = short[name];
  return work;
}

export function rowField(table: TableName, key: string): string {
  return `${table}:${key}`;
}

export function encodeRow<T extends TableName>(codec: Codec, table: T, row: Stored<T>): string {
  const stored = tables[table].stored?.(row) ?? row;
  return codec.encode(table === 'works' ? shortened(stored) : stored, tables[table].sealed?.(stored) ?? false);
}

/** undefined for a table that this release lacks. No text means that the row was deleted. */
export function decodeRow(codec: Codec, field: string, text: string | undefined, deletedAt: number): Entry | undefined {
  const table = field.slice(0, field.indexOf(':'));
  if (!isTableName(table)) return undefined;
  const key = field.slice(table.length + 1);
  if (!text) return { table, key, after: undefined, version: deletedAt };
  const row = codec.decode<JsonObject>(text);
  const after = (table === 'works' ? spelledOut(key, row) : row) as Stored<TableName>;
  return { table, key, after, version: after.version };
}
