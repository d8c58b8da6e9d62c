import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { limits } from '@flotilla/core';
import type { Entry } from '../cache/entry.ts';
import type { Remote } from '../remote.ts';
import { checkDigest, digestOf } from './reply.ts';
import { request } from './request.ts';

/** One file at a URL. */
export class SingleFile {
  #content: Promise<Buffer> | undefined;

  constructor(private readonly remote: Remote) {}

  async resolve(signal: AbortSignal): Promise<{ revision: string }> {
    return { revision: digestOf(await this.#download(signal)) };
  }

  fetch(digest: string, signal: AbortSignal): Promise<Entry> {
    return this.remote.cached(`file ${digest}`, signal, async ({ content }) => {
      const bytes = await this.#download(signal);
      checkDigest(this.remote.address.shown, digestOf(bytes), digest);
      await writeFile(join(content, 'file.yaml'), bytes);
      return {};
    });
  }

  #download(signal: AbortSignal): Promise<Buffer> {
    this.#content ??= request(this.remote, new URL(this.remote.address.url), signal)
      .then((reply) => reply.ok())
      .then((reply) => reply.bytes(limits.applyBytes));
    return this.#content;
  }
}
