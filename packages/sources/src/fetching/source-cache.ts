import { limits } from '@flotilla/core';
import type { FindProgram } from '../programs/find-program.ts';
import type { Access } from './access/access.ts';
import { entryLost, TreeCache } from './cache/tree-cache.ts';
import type { Fetcher } from './fetcher.ts';
import { IndexCache } from './helm/index-cache.ts';
import { Connections } from './http/connections.ts';
import type { Machine } from './remote.ts';
import { Session } from './session.ts';

export interface SourceCacheOptions {
  /** Made when it is first needed. It may be removed whenever no hub runs. */
  folder: string;
  findProgram: FindProgram;
  /** What the folder may hold, besides the trees that are in use. Default: 2 GiB. */
  maxBytes?: number;
  /** The URL of the HTTP proxy to reach a URL through. Default: none. */
  proxyFor?: (url: URL) => string | undefined;
  limits?: Partial<Record<'sourceBytes' | 'sourceFiles' | 'fetchMs', number>>;
}

/** Fetches sources, and keeps them on disk. A process needs one. */
export class SourceCache {
  readonly #connections = new Connections();
  readonly #indexes = new IndexCache();
  readonly #machine: Machine;

  constructor(options: SourceCacheOptions) {
    const { folder, findProgram, maxBytes = 2 * 2 ** 30, proxyFor = () => undefined } = options;
    const { sourceBytes, sourceFiles, fetchMs } = { ...limits, ...options.limits };
    this.#machine = {
      cache: new TreeCache(folder, maxBytes),
      findProgram,
      most: { bytes: sourceBytes, files: sourceFiles },
      fetchMs,
      proxyFor,
      dispatcherFor: (url, caBundle) => this.#connections.dispatcherFor(proxyFor(url), caBundle),
    };
  }

  /**
   * Lends a Fetcher for one poll or one sync. It asks each server what it has only once, and keeps that answer or
   * failure, so all references to one repository agree. Its trees last until `use` ends.
   * Act on what was read from them only once this has resolved: it rejects if a tree was removed meanwhile.
   */
  async withFetcher<T>(access: Access, use: (fetcher: Fetcher) => Promise<T>): Promise<T> {
    const session = new Session(this.#machine, access, this.#indexes);
    try {
      const result = await use(session);
      if (!(await session.end())) throw entryLost();
      return result;
    } finally {
      await session.end();
      void this.#machine.cache.evict();
    }
  }

  /** Call it when no Fetcher is in use. */
  async close(): Promise<void> {
    await Promise.all([this.#machine.cache.evict(), this.#connections.close()]);
  }
}
