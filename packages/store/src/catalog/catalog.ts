import { Fault, messageOf, sleep } from '@flotilla/core';
import { Draft } from './draft.ts';
import { emptyHead, type Entry, type Head, type Journal } from './journal.ts';
import type { Change, Reader } from './reader.ts';
import { Snapshot } from './snapshot.ts';

export interface Subscriber {
  /** Called with each commit's changes, as soon as `current` shows them. */
  changed(changes: readonly Change[]): void;
  /** Called when the whole state was read anew, and may have gone back in time. */
  reset(): void;
}

interface Waiter {
  resolve(): void;
  reject(error: unknown): void;
}

interface Transaction {
  /** Decides on the draft, and returns how to tell the caller once the draft is committed. */
  run(draft: Draft): () => void;
  reject(error: unknown): void;
}

/**
 * The hub's objects, bindings and Works: stored in Redis, and mirrored here so that a decision reads without waiting.
 * Transactions are serializable. Those that arrive during one commit share the next.
 */
export class Catalog {
  #snapshot = new Snapshot();
  #head = emptyHead;
  #transactions: Transaction[] = [];
  #readers: Waiter[] = [];
  #busy = false;
  readonly #subscribers = new Set<Subscriber>();

  constructor(private readonly journal: Journal) {}

  /** The state as this process last saw it. It moves on whenever the caller awaits. */
  get current(): Reader {
    return this.#snapshot;
  }

  subscribe(subscriber: Subscriber): () => void {
    this.#subscribers.add(subscriber);
    return () => this.#subscribers.delete(subscriber);
  }

  /** Resolves once `current` has every commit that was made before the call. */
  refresh(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#readers.push({ resolve, reject });
      void this.#drain();
    });
  }

  /**
   * Stores all that `decide` writes or, if it throws, none of it. When it loses a race with another process, `decide`
   * runs again on the newer state, so it must have no other effect.
   * @param options.first Decide on committed state alone: all of it has been announced to subscribers.
   */
  transact<T>(decide: (draft: Draft) => T, options: { first?: boolean } = {}): Promise<T> {
    return new Promise((resolve, reject) => {
      const run = (shared: Draft) => {
        const own = new Draft(shared);
        try {
          const result = decide(own);
          shared.absorb(own);
          return () => resolve(result);
        } catch (error) {
          return () => reject(error);
        }
      };
      this.#transactions[options.first ? 'unshift' : 'push']({ run, reject });
      void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    if (this.#busy) return;
    this.#busy = true;
    while (this.#transactions.length + this.#readers.length > 0) await this.#round();
    this.#busy = false;
  }

  async #round(): Promise<void> {
    const readers = this.#readers.splice(0);
    const transactions = this.#transactions.splice(0);
    let sent = false;
    try {
      for (let lost = 0; ; lost++) {
        while ((await this.journal.watchHead()).commit !== this.#head.commit) await this.#catchUp();
        for (const reader of readers) reader.resolve();

        const draft = new Draft(this.#snapshot);
        const answers = transactions.map((transaction) => transaction.run(draft));
        const changes = draft.changes();
        sent = changes.length > 0;
        const head = sent ? await this.journal.commit(this.#head, changes, draft.version) : this.#head;
        if (head) {
          this.#advance(head, changes);
          for (const answer of answers) answer();
          return;
        }
        sent = false;
        await sleep(Math.random() * Math.min(2 ** lost, 50));
      }
    } catch (error) {
      const fault = error instanceof Fault ? error : redisFault(error, sent);
      for (const waiter of [...readers, ...transactions]) waiter.reject(fault);
    }
  }

  async #catchUp(): Promise<void> {
    const recent = this.#head === emptyHead ? undefined : await this.journal.readSince(this.#head);
    if (recent) return this.#advance(recent.head, this.#toChanges(recent.entries, recent.head));

    const { head, entries } = await this.journal.readAll();
    this.#snapshot = new Snapshot();
    for (const { table, key, row } of entries) this.#snapshot.set(table, key, row);
    this.#advance(head, []);
    for (const subscriber of this.#subscribers) subscriber.reset();
  }

  #toChanges(entries: Entry[], head: Head): Change[] {
    // A deleted row leaves no version behind. The log's earliest is safe: a watch that resumes from it misses nothing.
    const deletedAt = Math.min(this.#head.version + 1, head.version);
    const changes = entries.map(({ table, key, row }) => {
      return {
        table,
        key,
        version: row?.version ?? deletedAt,
        before: this.#snapshot.get(table, key),
        after: row,
      } as Change;
    });
    return changes.filter(({ before, after }) => before ?? after).sort((a, b) => a.version - b.version);
  }

  #advance(head: Head, changes: readonly Change[]): void {
    for (const { table, key, after } of changes) this.#snapshot.set(table, key, after);
    this.#head = head;
    this.#snapshot.version = head.version;
    if (changes.length > 0) for (const subscriber of this.#subscribers) subscriber.changed(changes);
  }
}

function redisFault(error: unknown, sent: boolean): Fault {
  const refused = error instanceof Error && error.name === 'ReplyError';
  const cause = refused
    ? `Redis refused the hub: ${messageOf(error)}`
    : `The hub cannot use Redis (${messageOf(error)}).`;
  const effect = sent && !refused ? 'The change is stored whole or not at all' : 'Nothing was stored';
  return new Fault('ServiceUnavailable', `${cause} ${effect}; try again once Redis is well.`);
}
