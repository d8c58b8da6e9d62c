import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '@flotilla/core';
import type { Dispatcher } from 'undici';
import { SourceError } from '../../source-error.ts';
import type { Address } from '../access/address.ts';
import type { Credential } from '../access/credentials.ts';
import { statusFailure, unreachable } from '../access/failures.ts';
import { tooManyBytes } from '../cache/size.ts';

export const digestOf = (bytes: Uint8Array | string) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

export function checkDigest(what: string, actual: string, expected: string): void {
  if (actual === expected) return;
  throw new SourceError('InvalidContent', `${what} has the digest ${actual}, and should have ${expected}.`);
}

/** A server's answer, whose body must be read or discarded. No error repeats the body. */
export class Reply {
  constructor(
    private readonly response: Dispatcher.ResponseData,
    /** Who answered, after any redirects. */
    readonly url: URL,
    readonly address: Address,
    private readonly credential: Partial<Credential>,
    private readonly signal: AbortSignal,
  ) {}

  get status(): number {
    return this.response.statusCode;
  }

  header(name: string): string | undefined {
    return this.response.headers[name]?.toString();
  }

  async discard(): Promise<void> {
    await this.response.body.dump();
  }

  /** Throws unless the status is 200. `what` names what was asked for, in case that does not exist. */
  async ok(what?: string): Promise<this> {
    if (this.status === 200) return this;
    await this.discard();
    throw statusFailure(this.status, this.address, this.credential, what);
  }

  async bytes(maxBytes: number): Promise<Buffer> {
    const chunks = [];
    for await (const chunk of this.#chunks(maxBytes)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  /** Writes the body to a file, or else drops it, and gives its digest. */
  async download(maxBytes: number, file?: string): Promise<string> {
    const hash = createHash('sha256');
    const chunks = this.#chunks(maxBytes, (chunk) => hash.update(chunk));
    if (file) await pipeline(chunks, createWriteStream(file, { mode: 0o444 }));
    else for await (const _ of chunks);
    return `sha256:${hash.digest('hex')}`;
  }

  async *#chunks(maxBytes: number, onChunk?: (chunk: Buffer) => void): AsyncGenerator<Buffer> {
    const body: AsyncIterable<Buffer> = this.response.body;
    let bytes = 0;
    try {
      for await (const chunk of body) {
        bytes += chunk.length;
        if (bytes > maxBytes) break;
        onChunk?.(chunk);
        yield chunk;
      }
    } catch (error) {
      this.signal.throwIfAborted();
      throw unreachable(this.address, `the download broke off (${messageOf(error)})`);
    }
    if (bytes > maxBytes) throw tooManyBytes(`The download from ${this.address.shown}`, maxBytes);
  }
}
