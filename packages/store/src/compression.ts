import { deflateSync, inflateSync } from 'node:zlib';

/** For texts of a few kilobytes. With its defaults, zlib spends half its time setting up tables for far longer ones. */
const settings = { level: 3, memLevel: 5, windowBits: 13, chunkSize: 2048 };

export function compress(text: string): Buffer {
  return deflateSync(text, settings);
}

/** Give a limit in bytes for what another writer compressed. */
export function decompress(bytes: Buffer, maxOutputLength?: number): string {
  // A `windowBits` of 0 takes the window size from the header.
  return inflateSync(bytes, { ...settings, windowBits: 0, maxOutputLength }).toString();
}
