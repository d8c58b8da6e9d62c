import { posix } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Header, Parser, Pax, type ReadEntry } from 'tar';
import { SourceError } from '../../source-error.ts';
import type { Budget } from './budget.ts';

/** By their paths from a chart's root. */
export type Files = Map<string, Buffer>;

/** The files of a packaged chart, without the folder that holds them all. Nothing is written to disk. */
export function unpack(archive: Buffer, file: string, budget: Budget): Promise<Files> {
  const refuse = (cause: string) => new SourceError('InvalidContent', `This is no packaged chart: ${cause}.`, { file });
  const files: Files = new Map();
  const read = (entry: ReadEntry) => {
    budget.spend(entry.size, file);
    if (entry.type === 'Directory') return entry.resume();
    const path = posix.normalize(entry.path.split(/[/\\]/).slice(1).join('/'));
    if (/^(\.\.?(\/|$)|\/)/.test(path)) throw refuse(`${entry.path} lies outside the chart's folder`);
    if (entry.linkpath) throw refuse(`${entry.path} is a link`);
    const chunks: Buffer[] = [];
    entry.on('end', () => files.set(path, Buffer.concat(chunks))).on('data', (chunk) => chunks.push(chunk));
  };
  return new Promise((resolve, reject) => {
    const parser = new Parser({ strict: true });
    parser.on('error', (error) => reject(error instanceof SourceError ? error : refuse('it is damaged, or no .tgz')));
    parser.on('end', () => resolve(files));
    parser.on('entry', (entry: ReadEntry) => {
      try {
        read(entry);
      } catch (error) {
        reject(error);
        parser.abort(new Error('refused'));
      }
    });
    parser.end(archive);
  });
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
