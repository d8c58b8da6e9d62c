import { posix } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { Header, Parser, Pax, type ReadEntry } from 'tar';
import { SourceError } from '../../source-error.ts';
import { maxBytes, tooLarge, type Budget } from './budget.ts';

/** By their paths from a chart's root. */
export type Files = Map<string, Buffer>;

const noChart = (cause: string, file: string) =>
  new SourceError('InvalidContent', `This is no packaged chart: ${cause}.`, { file });

/** The files of a packaged chart, without the folder that holds them all. Nothing is written to disk. */
export async function unpack(archive: Buffer, file: string, budget: Budget): Promise<Files> {
  const tar = await inflate(archive, file, budget);
  const files: Files = new Map();
  const read = (entry: ReadEntry) => {
    budget.spend(0, file);
    if (entry.type === 'Directory') return entry.resume();
    const path = posix.normalize(entry.path.split(/[/\\]/).slice(1).join('/'));
    if (/^(\.\.?(\/|$)|\/)/.test(path)) throw noChart(`${entry.path} lies outside the chart's folder`, file);
    if (entry.linkpath) throw noChart(`${entry.path} is a link`, file);
    const chunks: Buffer[] = [];
    entry.on('end', () => files.set(path, Buffer.concat(chunks))).on('data', (chunk) => chunks.push(chunk));
  };
  return new Promise((resolve, reject) => {
    new Parser({ strict: true, zstd: false })
      .on('entry', read)
      .on('error', () => reject(noChart('it is damaged', file)))
      .on('end', () => resolve(files))
      .end(tar);
  });
}

/** The parser would inflate on the main thread, and without a limit. */
async function inflate(archive: Buffer, file: string, budget: Budget): Promise<Buffer> {
  const tar = await promisify(gunzip)(archive, { maxOutputLength: maxBytes }).catch((error: unknown) => {
    throw error instanceof RangeError ? tooLarge(file) : noChart('it is damaged, or no .tgz', file);
  });
  if (tar[0] === 0x1f && tar[1] === 0x8b) throw noChart('it is compressed twice', file);
  budget.spend(tar.length, file);
  return tar;
}

const blockBytes = 512;

/** A `.tgz` that Helm can load. */
export function pack(files: Files): Promise<Buffer> {
  const blocks = [...files].flatMap(([name, bytes]) => {
    const header = Buffer.alloc(blockBytes);
    new Header({ path: 'chart/file', type: 'File', size: bytes.length }).encode(header);
    const padding = Buffer.alloc((blockBytes - (bytes.length % blockBytes)) % blockBytes);
    return [new Pax({ path: `chart/${name}` }).encode(), header, bytes, padding];
  });
  return promisify(gzip)(Buffer.concat([...blocks, Buffer.alloc(2 * blockBytes)]), { level: 1 });
}
