import type { Catalog } from './catalog.ts';
import { formatCommitRef, lacks, latestCommit, parseHistory, type History } from './history.ts';
import type { KnownCommits } from './known-commits.ts';
import { mayYetLose, type Durability } from '../redis/durability.ts';

/** Remembers the latest durable commit outside Redis, from one run of the hub to the next. */
export interface LastCommitFile {
  read(): Promise<string | undefined>;
  /** Must not reject: the commit is durable whether or not it is remembered. */
  write(commit: string): Promise<void>;
}

/** Waits until commits are safe from a crash or a failover, and then records them as known. */
export class DurableCommits {
  #durable: { history: History; version: number } | undefined;
  /** The latest wait, while it lasts. */
  #waiting: { history: History; done: Promise<History> } | undefined;
  #fileWrite: Promise<void> | undefined;

  constructor(
    private readonly catalog: Catalog,
    private readonly durability: Durability,
    private readonly knownCommits: KnownCommits,
    private readonly file?: LastCommitFile,
  ) {
    catalog.subscribe({ reset: () => (this.#durable = undefined) });
  }

  /** Waits until all that Redis has accepted is durable, and the latest commit is remembered in the file. */
  async all(): Promise<void> {
    await this.#wait();
    await this.#fileWrite;
  }

  /** A durable history that has this version of the catalog and no commit after this call. Waits only if it must. */
  async upTo(version: number): Promise<History> {
    const [known, { history }] = [this.#durable, this.catalog];
    if (known && known.version >= version && known.history.era === history.era) return known.history;
    return this.#waiting?.history === history ? this.#waiting.done : this.#wait();
  }

  #wait(): Promise<History> {
    const { history } = this.catalog;
    const done = this.#confirm(history, this.catalog.current.version).finally(() => {
      if (this.#waiting?.done === done) this.#waiting = undefined;
    });
    this.#waiting = { history, done };
    return done;
  }

  async #confirm(history: History, version: number): Promise<History> {
    const stored = parseHistory(await this.durability.wait());
    const commit = latestCommit(history);
    if (commit && (stored.era !== commit.era || lacks(stored, commit)))
      throw mayYetLose('Its data was replaced meanwhile');
    this.#durable = { history, version };
    if (commit && this.knownCommits.recordDurable(commit)) {
      const keep = () => this.file?.write(formatCommitRef(commit));
      this.#fileWrite = Promise.resolve(this.#fileWrite).then(keep);
    }
    return history;
  }
}
