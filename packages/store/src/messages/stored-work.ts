import { stringifyJson, type Resource } from '@flotilla/core';
import type { Codec } from '../codec.ts';
import { compress, decompress } from '../compression.ts';
import { workGenerationOf, type ReleasedWork } from './released-work.ts';

/** The last Work compressed with each manifest. The same change to another cluster differs only in ID and generation. */
const lastCompressed = new WeakMap<Resource, { terms: string; bytes: Uint8Array }>();

/** A Work as a cluster's `works` holds it: a line with its ID and generation, then the rest compressed, all sealed. */
export function packWork(codec: Codec, { id, generation, manifest, ...others }: ReleasedWork): Buffer {
  const terms = stringifyJson(others);
  let last = lastCompressed.get(manifest);
  if (last?.terms !== terms) {
    // Copied, since zlib returns a slice of a larger buffer.
    last = { terms, bytes: new Uint8Array(compress(stringifyJson({ ...others, manifest }))) };
    lastCompressed.set(manifest, last);
  }
  return codec.sealBytes(Buffer.concat([Buffer.from(`${workGenerationOf({ id, generation })}\n`), last.bytes]));
}

export function unpackWork(codec: Codec, packed: Buffer): ReleasedWork {
  const content = codec.openBytes(packed);
  const lineEnd = content.indexOf('\n');
  const [id = '', generation] = content.toString('utf8', 0, lineEnd).split(':');
  const rest = codec.decode<Omit<ReleasedWork, 'id' | 'generation'>>(decompress(content.subarray(lineEnd + 1)));
  return { id, generation: Number(generation), ...rest };
}
