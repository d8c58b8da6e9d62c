import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, readdir, realpath, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Fault } from '@flotilla/core';
import { untilAborted } from '../../until-aborted.ts';
import { describe, foldersOf, isIntact, readDescription, type Description, type Entry, type Folders } from './entry.ts';
import { inBatches } from './folders.ts';
import { abandonedMs, changedAt, Lease, leasesOf, removeUnleased } from './leases.ts';

export interface Lookup {
  source: string;
  /** Without one, any revision of the source will do, and the one last used comes first. */
  revision?: string;
  /** Whether this caller may have the entry. One revision has an entry for each caller that may not have another's. */
  accepts: (description: Description) => boolean;
}

export interface LeasedEntry extends Entry {
  lease: Lease;
}

type Fill = (folders: Folders) => Promise<Omit<Description, keyof Folders>>;

/** Bounds the time that a lookup and an eviction take. */
const mostEntries = 2000;

/** A check reads every file's size, so renders that follow each other closely share one. */
const checkLastsMs = 60_000;

const hashOf = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 32);
const prefixOf = ({ source, revision }: Lookup) => `${hashOf(source)}-${revision ? `${hashOf(revision)}-` : ''}`;
const entryName = /^[\da-f]{32}-[\da-f]{32}-\w{6}$/;

export const entryLost = () =>
  new Fault('ServiceUnavailable', 'A fetched source was removed from the cache while it was in use. Try again.');

/** Unpacked sources on disk. An entry never changes once it is finished. Several processes may share the folder. */
export class TreeCache {
  /** The last of those who wait for each revision, so that one of them fetches it. */
  readonly #queues = new Map<string, Promise<unknown>>();
  /** When this process made each entry, or last found it whole. */
  readonly #checkedAt = new Map<string, number>();
  #eviction = Promise.resolve();
  #mayBeTooLarge = true;

  constructor(
    private readonly folder: string,
    private readonly maxBytes: number,
  ) {}

  /** Finds an entry, or else makes it. */
  obtain(lookup: Required<Lookup>, fill: Fill, signal: AbortSignal): Promise<LeasedEntry> {
    const prefix = prefixOf(lookup);
    const earlier = this.#queues.get(prefix) ?? Promise.resolve();
    const mine = untilAborted(earlier, signal).then(async () => (await this.find(lookup)) ?? this.#make(prefix, fill));
    const queue = Promise.allSettled([earlier, mine]).then(() => {
      if (this.#queues.get(prefix) === queue) this.#queues.delete(prefix);
    });
    this.#queues.set(prefix, queue);
    return mine;
  }

  async find(lookup: Lookup): Promise<LeasedEntry | undefined> {
    for (const path of await this.#lastUsedFirst(prefixOf(lookup))) {
      const description = await readDescription(path);
      if (!description || !lookup.accepts(description)) continue;
      const lease = await Lease.take(path);
      if (!lease) continue;
      const entry = { folders: foldersOf(path), description, lease };
      if (Date.now() - (this.#checkedAt.get(path) ?? 0) < checkLastsMs) return entry;
      if (await isIntact(entry).catch(() => false)) {
        this.#checkedAt.set(path, Date.now());
        return entry;
      }
      await lease.release();
      await removeUnleased(path);
    }
    return undefined;
  }

  /** Removes what dead processes left, and the entries used longest ago until the rest fit. It never rejects. */
  evict(): Promise<void> {
    this.#eviction = this.#eviction.then(async () => {
      if (!this.#mayBeTooLarge) return;
      this.#mayBeTooLarge = false;
      await this.#evict().catch(() => (this.#mayBeTooLarge = true));
    });
    return this.#eviction;
  }

  async #evict(): Promise<void> {
    const kept = { entries: 0, bytes: 0 };
    for (const path of await this.#lastUsedFirst('')) {
      const description = await readDescription(path);
      if (description) {
        const bytes = kept.bytes + description.content.diskBytes + description.extras.diskBytes;
        if (bytes <= this.maxBytes && kept.entries < mostEntries) {
          kept.entries++;
          kept.bytes = bytes;
          continue;
        }
      } else if ((await changedAt(path)) > Date.now() - abandonedMs) {
        continue;
      }
      if (await removeUnleased(path)) this.#checkedAt.delete(path);
      else this.#mayBeTooLarge = true;
    }
  }

  async #make(prefix: string, fill: Fill): Promise<LeasedEntry> {
    const path = await mkdtemp(join(await this.#root(), prefix));
    const folders = foldersOf(path);
    let lease: Lease | undefined;
    try {
      for (const folder of [leasesOf(path), folders.content, folders.extras]) await mkdir(folder);
      lease = await Lease.take(path);
      if (!lease) throw entryLost();
      const description = await describe(path, await fill(folders));
      this.#checkedAt.set(path, Date.now());
      this.#mayBeTooLarge = true;
      return { folders, description, lease };
    } catch (error) {
      await lease?.release();
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      throw error;
    }
  }

  /** Only what is named like an entry is ever listed, so no other file in the folder is removed. */
  async #lastUsedFirst(prefix: string): Promise<string[]> {
    const root = await this.#root();
    const names = (await readdir(root)).filter((name) => name.startsWith(prefix) && entryName.test(name));
    const entries = names.map((name) => ({ path: join(root, name), usedAt: 0 }));
    await inBatches(entries, async (entry) => (entry.usedAt = await changedAt(leasesOf(entry.path))));
    return entries.sort((left, right) => right.usedAt - left.usedAt).map(({ path }) => path);
  }

  async #root(): Promise<string> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    return realpath(this.folder);
  }
}
