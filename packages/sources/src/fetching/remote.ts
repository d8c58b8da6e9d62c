import type { Dispatcher } from 'undici';
import type { FindProgram } from '../programs/find-program.ts';
import { fingerprintOf, refusalOf, type Access } from './access/access.ts';
import { parseAddress, type Address } from './access/address.ts';
import { credentialFor, type Credential } from './access/credentials.ts';
import type { Description, Entry, Findings, Folders } from './cache/entry.ts';
import type { Lease } from './cache/leases.ts';
import { SizeLimit, type Size } from './cache/size.ts';
import type { Lookup, TreeCache } from './cache/tree-cache.ts';

/** What all callers share. */
export interface Machine {
  cache: TreeCache;
  findProgram: FindProgram;
  /** The limit of one source. */
  most: Size;
  fetchMs: number;
  proxyFor: (url: URL) => string | undefined;
  dispatcherFor: (url: URL, caBundle: string | undefined) => Dispatcher;
}

/** One source's URL, for one caller. All that is fetched from it passes the caller's limits and the cache here. */
export class Remote {
  readonly #visited = new Set<string>();
  readonly #entries = new Map<string, Promise<Entry>>();

  constructor(
    readonly address: Address,
    readonly machine: Machine,
    private readonly access: Access,
    /** Gets the lease of each entry that this gives. */
    private readonly leases: Lease[],
  ) {
    this.visit(address);
  }

  /** Must be called before any request to an address. Throws if the caller may not use it. */
  visit(address: Address): Partial<Credential> {
    const refusal = refusalOf(this.access, address);
    if (refusal) throw refusal;
    this.#visited.add(address.shown);
    return credentialFor(this.access.credentials ?? [], address.shown);
  }

  /** What applies to the source's own URL. */
  get credential(): Partial<Credential> {
    return this.visit(this.address);
  }

  newSizeLimit(): SizeLimit {
    return new SizeLimit(this.address.shown, this.machine.most);
  }

  /** The entry for a revision, which `fill` makes unless the cache has one that this caller could have fetched. */
  cached(revision: string, signal: AbortSignal, fill: (folders: Folders) => Promise<Findings>): Promise<Entry> {
    const entry = this.#entries.get(revision) ?? this.#obtain(revision, signal, fill);
    this.#entries.set(revision, entry);
    return entry;
  }

  /** The entry for a revision, if the cache has one that this caller could have fetched. */
  find(revision: string): Promise<Entry | undefined> {
    return this.#find({ revision, accepts: () => true });
  }

  /** The entry of this source that was used last, whatever its revision, to make another from. */
  async findBase(accepts: Lookup['accepts']): Promise<Entry | undefined> {
    const entry = await this.#find({ accepts });
    // What is made from it must be kept from the same callers.
    for (const url of entry?.description.visited ?? []) this.#visited.add(url);
    return entry;
  }

  async #find({ revision, accepts }: Omit<Lookup, 'source'>): Promise<Entry | undefined> {
    const entry = await this.machine.cache.find({
      source: this.address.url,
      revision,
      accepts: (description) => accepts(description) && this.#couldFetch(description),
    });
    if (entry) this.leases.push(entry.lease);
    return entry;
  }

  async #obtain(revision: string, signal: AbortSignal, fill: (folders: Folders) => Promise<Findings>): Promise<Entry> {
    const entry = await this.machine.cache.obtain(
      { source: this.address.url, revision, accepts: (description) => this.#couldFetch(description) },
      async (folders) => {
        const findings = await fill(folders);
        const visited = [...this.#visited];
        return { ...findings, visited, fingerprint: fingerprintOf(this.access, visited) };
      },
      signal,
    );
    this.leases.push(entry.lease);
    return entry;
  }

  #couldFetch({ visited, fingerprint }: Description): boolean {
    const mayVisit = visited.every((url) => !refusalOf(this.access, parseAddress(url)));
    return mayVisit && fingerprint === fingerprintOf(this.access, visited);
  }
}
