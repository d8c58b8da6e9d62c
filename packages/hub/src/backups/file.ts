import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { backupHeaderSchema, backupSignature, Fault, parseJson, sameRecord, stringifyJson } from '@flotilla/core';
import type { BackupHeader } from '@flotilla/core';
import {
  addRows,
  auditOutcomes,
  imageOf,
  isTableName,
  MemoryTables,
  migrateRows,
  separateRows,
  storeFormat,
} from '@flotilla/store';
import type { AuditRecord, HubStore, ImageRow, RawRow, Reader, TemplateEvent } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import { linesOf } from '@flotilla/apiserver';

type Sealer = Pick<HubStore, 'hubName' | 'seal' | 'unseal'>;

/** One sealed line. Each repeats the header as `cover` and has an index, so that a dropped, moved or foreign line is noticed. */
interface Part {
  cover: BackupHeader;
  version: number;
  index: number;
  isLast: boolean;
  /** One row to a line, gzipped, in base64. */
  rows: string;
}

export interface Backup {
  header: BackupHeader;
  catalog: Reader;
  /** Oldest first, as are the Events. */
  audit: AuditRecord[];
  events: TemplateEvent[];
}

interface SavedRow {
  table: string;
  row: object;
}

const partCharacters = 2 ** 21;
const longestHeader = 4096;

/** A part is full at 2 Mi characters, so only one very large row makes it longer than a few MiB. */
const longestPart = 64 * 2 ** 20;

export function countsOf(reader: Reader): { objects: number; clusters: number } {
  const clusters = reader.count('members');
  return { objects: reader.all('objects').filter(({ implicit }) => !implicit).length - clusters, clusters };
}

/** What a backup holds beside the catalog of this version. It is read from Redis on demand. */
export async function* rowsOutsideCatalog(store: HubStore, version: number): AsyncGenerator<SavedRow> {
  for (const outcome of auditOutcomes)
    for await (const row of store.audit.newestFirst(outcome, version)) yield { table: 'audit', row };
  await store.events.refresh();
  for await (const page of store.events.pages()) for (const row of page) yield { table: 'events', row };
}

/** The lines of a backup of the catalog as it is at this call, and of `more`. Each line is encoded on demand. */
export function backupLines(
  hub: Sealer,
  reader: Reader,
  now: number,
  more: AsyncIterable<SavedRow> | SavedRow[] = [],
): AsyncGenerator<string> {
  const [image, { version }] = [imageOf(reader), reader];
  const header: BackupHeader = {
    kind: 'FlotillaBackup',
    format: storeFormat,
    id: uuid(),
    hub: hub.hubName,
    createdAt: new Date(now).toISOString(),
    ...countsOf(reader),
    works: reader.count('works'),
  };
  const sealed = async (index: number, text: string, isLast: boolean) => {
    const rows = (await promisify(gzip)(text)).toString('base64');
    return `${hub.seal({ cover: header, version, index, isLast, rows } satisfies Part)}\n`;
  };

  return (async function* () {
    yield `${stringifyJson(header)}\n`;
    let [index, text] = [0, ''];
    for (const rows of [image, more])
      for await (const row of rows) {
        text += `${stringifyJson(row)}\n`;
        if (text.length < partCharacters) continue;
        yield await sealed(index++, text, false);
        text = '';
      }
    yield await sealed(index, text, true);
  })();
}

function refusal(cause: string, advice = 'Use another backup.'): Fault {
  return new Fault('BadRequest', `${cause}, so nothing was restored. ${advice}`);
}

const damaged = () => refusal('The backup is damaged, cut short or edited');

function tryParseJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

function readHeader(line: Buffer | undefined): BackupHeader {
  const text = line?.toString('utf8', 0, longestHeader) ?? '';
  if (!text.startsWith(backupSignature)) throw refusal('This is not a backup', 'Give a file from flotilla backup.');
  // A later format may have another header, so its number is read first.
  const format = backupHeaderSchema.pick({ format: true }).safeParse(tryParseJson(text)).data?.format ?? 0;
  if (format > storeFormat)
    throw refusal(`The backup has format ${format}, and this Flotilla reads up to ${storeFormat}`, 'Upgrade it.');
  const { data: header } = backupHeaderSchema.safeParse(tryParseJson(text));
  if (!header) throw damaged();
  return header;
}

/** Only a hub with the key can have written the rows, so their shape is not validated. */
async function rowsOf({ rows }: Part): Promise<RawRow[]> {
  const lines = [...linesOf(await promisify(gunzip)(Buffer.from(rows, 'base64')))];
  return lines.map((line) => parseJson(line.toString()) as unknown as RawRow);
}

/** Reads and checks a whole backup, and migrates it if its format is older. */
export async function openBackup(hub: Sealer, file: Buffer): Promise<Backup> {
  const lines = linesOf(file);
  const header = readHeader(lines.next().value);
  const [catalog, others] = [new MemoryTables(), Array<RawRow>()];
  const add = (rows: RawRow[]) => addRows(catalog, rows as unknown as ImageRow[]);
  let last: Part | undefined;
  for (const line of lines) {
    const part = line.length > longestPart ? 'damaged' : hub.unseal<Part>(line.toString().trimEnd());
    if (part === 'foreign' && !last) {
      throw refusal(
        "The backup is sealed with another key than this hub's",
        'Start a hub on an empty Redis with that key as --key-file.',
      );
    }
    if (typeof part === 'string' || part.index !== (last?.index ?? -1) + 1 || !sameRecord(part.cover, header))
      throw damaged();
    // A million Works fit in memory only as a table. Those of an older format wait for the migration.
    for (const row of await rowsOf(part)) {
      if (row.table === 'works' && header.format === storeFormat) add([row]);
      else others.push(row);
    }
    last = part;
  }
  if (!last?.isLast) throw damaged();
  if (header.hub !== hub.hubName) {
    throw refusal(
      `The backup is of the hub named ${header.hub}, which owns its objects by that name, and this is ${hub.hubName}`,
      `Start a hub on an empty Redis with --name ${header.hub}.`,
    );
  }
  if (header.format < storeFormat) for (const added of migrateRows(others)) others.push(added);
  const { catalog: rows, ...outside } = separateRows(others);
  const unknown = rows.map(({ table }) => table).find((table) => !isTableName(table));
  if (unknown !== undefined) throw refusal(`The backup holds ${unknown}, which this Flotilla lacks`, 'Upgrade it.');
  return { header, catalog: Object.assign(add(rows), { version: last.version }), ...outside };
}
