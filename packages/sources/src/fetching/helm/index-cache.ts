import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { messageOf, readText } from '@flotilla/core';
import { SourceError } from '../../source-error.ts';
import type { Reply } from '../http/reply.ts';
import { request } from '../http/request.ts';
import type { Remote } from '../remote.ts';
import { ChartIndex } from './chart-index.ts';

const mostIndexBytes = 100 * 2 ** 20;
const mostKeptCharacters = 128 * 2 ** 20;

interface Kept {
  index: ChartIndex;
  /** The headers that ask for the index only if it has changed. */
  conditions: Record<string, string>;
}

/** The indexes last read, in memory. A caller gets one only after the server has told that caller that it is current. */
export class IndexCache {
  /** The one used longest ago is first. */
  readonly #kept = new Map<string, Kept>();

  async current(remote: Remote, url: URL, signal: AbortSignal): Promise<ChartIndex> {
    const key = JSON.stringify([url, remote.credential.url]);
    const kept = this.#kept.get(key);
    const reply = await request(remote, url, signal, { headers: { ...kept?.conditions, 'accept-encoding': 'gzip' } });
    if (kept && reply.status === 304) {
      await reply.discard();
      return this.#keep(key, kept);
    }
    const { shown } = reply.address;
    const text = await textOf(await reply.ok(), shown);
    const index = kept?.index.text === text ? kept.index : new ChartIndex(text, shown);
    return this.#keep(key, { index, conditions: conditionsFrom(reply) });
  }

  #keep(key: string, kept: Kept): ChartIndex {
    this.#kept.delete(key);
    this.#kept.set(key, kept);
    let characters = 0;
    for (const [other, { index }] of [...this.#kept].reverse())
      if ((characters += index.text.length) > mostKeptCharacters) this.#kept.delete(other);
    return kept.index;
  }
}

async function textOf(reply: Reply, shown: string): Promise<string> {
  const body = await reply.bytes(mostIndexBytes);
  const isGzip = reply.header('content-encoding') === 'gzip';
  try {
    return readText(isGzip ? await promisify(gunzip)(body, { maxOutputLength: mostIndexBytes }) : body, 'index.yaml');
  } catch (error) {
    throw new SourceError('InvalidContent', `Cannot read ${shown}: ${messageOf(error)}.`);
  }
}

/** A time counts whole seconds, so it proves nothing if the index could have changed again in that second. */
function conditionsFrom(reply: Reply): Kept['conditions'] {
  const [etag, modified, now] = ['etag', 'last-modified', 'date'].map((name) => reply.header(name));
  if (etag) return { 'if-none-match': etag };
  return modified && now && Date.parse(now) - Date.parse(modified) > 1000 ? { 'if-modified-since': modified } : {};
}
