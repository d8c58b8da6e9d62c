import { Fault, messageOf, sleep } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import { isRefusal, redisTrouble } from '../redis/faults.ts';
import { Draft } from './draft.ts';
import { emptyHead, type Head, type Journal, type Step } from './journal.ts';
import { Lineage, lostSince } from './lineage.ts';
import type { Change, Reader } from './reader.ts';
import { Snapshot } from './snapshot.ts';

export interface Subscriber {
  /** Called with each commit's changes, as soon as `current` shows them. */
  changed(changes: readonly Change[]): void;
  /** Called when the whole state was read anew, and may have gone back in time. */
  reset(): void;
  /** Called when rows that a failover of Redis had lost were written back. `current` is as it was. */
  repaired?(rows: number): void;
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

/** The shortest turn that a hub claims, and how often another looks whether it has ended. */
const turnMs = { least: 1000, poll: 5 };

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
  readonly #lineage = new Lineage();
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
    const transactions = this.#transactions.splice(0);
    let sent = false;
    try {
      // One that has lost a race claims the next turn, for twice as long as it needed, so no busy hub can starve it.
      for (let claimMs = 0; ;) {
        if (claimMs > 0) await this.journal.claimTurn(claimMs);
        const state = await this.#synchronize();
        if (transactions.length === 0) return;
        if (state !== 'free') {
          if (state === 'taken') await sleep(turnMs.poll);
          claimMs ||= turnMs.least;
          continue;
        }

        const startedAt = performance.now();
        const draft = new Draft(this.#snapshot);
        const answers = transactions.map((transaction) => transaction.run(draft));
        const changes = draft.changes();
        const step = { head: { commit: uuid(), version: draft.version }, entries: changes };
        sent = changes.length > 0;
        if (!sent || (await this.journal.commit(this.#head, step))) {
          if (sent) this.#advance(step, changes);
          for (const answer of answers) answer();
          return;
        }
        sent = false;
        claimMs = turnMs.least + 2 * (performance.now() - startedAt);
      }
    } catch (error) {
      const fault = this.#toFault(error, sent);
      for (const waiter of [...this.#readers.splice(0), ...transactions]) waiter.reject(fault);
    } finally {
      await this.journal.endTurn();
    }
  }

  /** Catches up, answers the readers, and tells whether a commit may follow at once. */
  async #synchronize(): Promise<'free' | 'taken' | 'moved'> {
    const { length } = this.#readers;
    const { head, mustYield } = await this.journal.watchHead();
    const hasMoved = head.commit !== this.#head.commit;
    if (!hasMoved) this.#lineage.confirmedBy(this.journal.redis);
    else if (this.#lineage.wasCutAt(head, this.journal.redis)) await this.#writeBack(head);
    else await this.#catchUp();
    for (const reader of this.#readers.splice(0, length)) reader.resolve();
    if (hasMoved) return 'moved';
    return mustYield ? 'taken' : 'free';
  }

  /** Brings a new master up to this mirror's own head, so that the history goes on as if nothing had been lost. */
  async #writeBack(stale: Head): Promise<void> {
    const entries = lostSince((await this.journal.readAll()).entries, this.#snapshot);
    if (!(await this.journal.commit(stale, { head: this.#head, entries }))) return;
    for (const subscriber of this.#subscribers) subscriber.repaired?.(entries.length);
  }

  async #catchUp(): Promise<void> {
    const steps = this.#head === emptyHead ? undefined : await this.journal.readSince(this.#head);
    if (steps) return steps.forEach((step) => this.#advance(step, this.#toChanges(step)));

    const all = await this.journal.readAll();
    this.#snapshot = new Snapshot();
    for (const { table, key, after } of all.entries) this.#snapshot.set(table, key, after);
    this.#lineage.clear();
    this.#advance(all, []);
    for (const subscriber of this.#subscribers) subscriber.reset();
  }

  #toChanges({ entries }: Step): Change[] {
    return entries
      .map((entry) => ({ ...entry, before: this.#snapshot.get(entry.table, entry.key) }) as Change)
      .filter(({ before, after }) => before ?? after)
      .sort((a, b) => a.version - b.version);
  }

  #advance({ head, through = [] }: Step, changes: readonly Change[]): void {
    for (const { table, key, after } of changes) this.#snapshot.set(table, key, after);
    this.#head = head;
    this.#snapshot.version = head.version;
    this.#lineage.add([...through, head.commit]);
    if (changes.length > 0) for (const subscriber of this.#subscribers) subscriber.changed(changes);
  }

  #toFault(error: unknown, sent: boolean): Fault {
    if (error instanceof Fault) return error;
    const cause = redisTrouble(error, this.journal.redis) ?? `The hub cannot use Redis (${messageOf(error)})`;
    const effect = sent && !isRefusal(error) ? 'The change is stored whole or not at all' : 'Nothing was stored';
    return new Fault('ServiceUnavailable', `${cause}. ${effect}; try again once Redis is well.`);
  }
}
