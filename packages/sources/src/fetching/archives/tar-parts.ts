import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';

export type TarPart = { header: ReadEntry } | { data: Buffer };

const isGzip = (bytes: Buffer) => bytes[0] === 0x1f && bytes[1] === 0x8b;

/**
 * Reads a tar file, with or without gzip: each entry's header, then its data in pieces. Throws if it is damaged.
 * zlib inflates it off the main thread, which the parser would not do.
 */
export async function* tarParts(file: string, signal: AbortSignal): AsyncGenerator<TarPart> {
  const parts: TarPart[] = [];
  let failure: Error | undefined;
  let hasEnded = false;
  const parser = new Parser({ strict: true, brotli: false, zstd: false })
    .on('error', (error: Error) => (failure ??= error))
    .on('ignoredEntry', (header: ReadEntry) => parts.push({ header }))
    .on('eof', () => (hasEnded = true))
    .on('entry', (header: ReadEntry) => {
      parts.push({ header });
      header.on('data', (data) => parts.push({ data }));
    });

  let isFirst = true;
  for await (const chunk of await inflated(file)) {
    signal.throwIfAborted();
    if (isFirst && isGzip(chunk)) throw new Error('it is compressed twice');
    isFirst = false;
    parser.write(chunk);
    if (failure) throw failure;
    yield* parts.splice(0);
    if (hasEnded) return;
  }
  parser.end();
  if (failure) throw failure;
  yield* parts;
}

async function inflated(file: string): Promise<AsyncIterable<Buffer>> {
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(2)).finally(() => handle.close());
  // A failure reaches the reader through the last stream.
  return isGzip(buffer) ? pipeline(createReadStream(file), createGunzip(), () => {}) : createReadStream(file);
}
