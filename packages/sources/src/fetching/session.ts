import { count } from '@flotilla/core';
import { SourceError } from '../source-error.ts';
import { untilAborted } from '../until-aborted.ts';
import type { Access } from './access/access.ts';
import { parseAddress } from './access/address.ts';
import type { Lease } from './cache/leases.ts';
import type { Fetcher, Reference, Resolved, Tree } from './fetcher.ts';
import type { IndexCache } from './helm/index-cache.ts';
import { Remote, type Machine } from './remote.ts';
import { Repositories } from './repositories.ts';

/** One caller's Fetcher. Calls share their work, so a call's signal ends only its own wait, and `end` ends the work. */
export class Session implements Fetcher {
  readonly #repositories: Repositories;
  readonly #leases: Lease[] = [];
  readonly #running = new Map<AbortController, Promise<unknown>>();
  #endedBy: Error | undefined;

  constructor(
    private readonly machine: Machine,
    access: Access,
    indexes: IndexCache,
  ) {
    this.#repositories = new Repositories((address) => new Remote(address, machine, access, this.#leases), indexes);
  }

  resolve(reference: Reference, signal?: AbortSignal): Promise<Resolved> {
    return this.#run(reference, signal, async (signal) => ({
      reference,
      ...(await this.#repositories.sourceOf(reference).resolve(signal)),
    }));
  }

  fetch(wanted: Reference | Resolved, signal?: AbortSignal): Promise<Tree> {
    const reference = 'reference' in wanted ? wanted.reference : wanted;
    return this.#run(reference, signal, async (signal) => {
      const source = this.#repositories.sourceOf(reference);
      const resolved = 'reference' in wanted ? wanted : { reference, ...(await source.resolve(signal)) };
      return { ...resolved, ...(await source.fetch(resolved, signal)) };
    });
  }

  /** Ends what still runs, and gives up the trees. Tells whether all of them were kept until now. */
  async end(): Promise<boolean> {
    this.#endedBy ??= new Error('The fetcher is no longer in use.');
    for (const stop of this.#running.keys()) stop.abort(this.#endedBy);
    await Promise.allSettled(this.#running.values());
    const kept = await Promise.all(this.#leases.splice(0).map((lease) => lease.release()));
    return kept.every(Boolean);
  }

  async #run<T>(reference: Reference, signal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>) {
    if (this.#endedBy) throw this.#endedBy;
    signal?.throwIfAborted();
    const { fetchMs } = this.machine;
    const tooSlow = `Fetching ${parseAddress(reference.url).shown} was ended after ${count(fetchMs / 1000, 'second')}.`;
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(new SourceError('TimedOut', tooSlow)), fetchMs);
    const running = work(stop.signal).finally(() => {
      clearTimeout(timer);
      this.#running.delete(stop);
    });
    this.#running.set(stop, running);
    return untilAborted(running, signal);
  }
}
