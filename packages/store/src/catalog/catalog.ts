import { Fault, messageOf, sleep } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import { isReplyError, describeRedisError } from '../redis/faults.ts';
import { AuditLog } from '../audit/audit-log.ts';
import { Draft } from './draft.ts';
import {
  emptyHead,
  lacks,
  latestCommit,
  newEra,
  withCommit,
  type CommitRef,
  type Head,
  type History,
} from './history.ts';
import { restoreLeap } from './image.ts';
import type { Journal, Piece, Step } from './journal.ts';
import { RecentCommits, lostSince } from './recent-commits.ts';
import type { Change, Reader } from './reader.ts';
import { MemoryTables } from './memory-tables.ts';
import { withReports, type ReportLoader } from './report-loader.ts';
import { clustersReportedIn, isOnlyReport, withKnownReport } from './reported-work.ts';
import type { KnownCommits } from './known-commits.ts';

export interface Subscriber {
  /** Called with a commit's draft once its transactions have run. Like them, it may write, and may run more than once. */
  beforeCommit?(draft: Draft): void;
  /**
   * Called with each commit's changes, as soon as `current` shows them. A very large commit comes in pieces, like a series
   * of commits within one turn of the event loop.
   */
  changed?(changes: readonly Change[]): void;
  /** Called when the whole catalog was read again. It may have gone back in time. */
  reset?(): void;
  /** Called after `reset`, on the hub that found the store to have gone back in time and committed the recovery. */
  recovered?: (versions: { found: number; known: number }) => void;
  /** Called when rows that a crash or a failover of Redis had lost were written back. `current` is as it was. */
  repaired?(rows: number): void;
}

/**
 * Makes a store that has gone back in time safe to use. Like a transaction, it may run more than once.
 * @param draft A draft on the store as it is now.
 * @param mirror This hub's state, if that has every commit that the store has or is known to have lost.
 * @param lastChangeAt The time of the latest change in the store's audit log, or 0 if it has none.
 */
export type Recovery = (draft: Draft, mirror: Reader | undefined, lastChangeAt: number) => void;

interface Waiter {
  resolve(): void;
  reject(error: unknown): void;
}

interface Transaction {
  /** Writes to the draft, and returns a function that answers the caller once the draft is committed. */
  run(draft: Draft): () => void;
  reject(error: unknown): void;
}

/** The shortest turn to commit that a hub claims, and how often the other hubs check whether it has ended. */
const turnMs = { least: 1000, poll: 5 };

const newWriter = () => uuid().slice(0, 8);

/** What Redis is told of these changes. A change that is only a report writes no row. */
function* forJournal(pieces: Iterable<readonly Change[]>, since: number): Generator<Piece> {
  for (const changes of pieces)
    yield { entries: changes.filter((change) => !isOnlyReport(change)), reported: clustersReportedIn(changes, since) };
}

/**
 * The hub's objects, bindings and Works: stored in Redis, and mirrored here so that a decision reads without waiting.
 * Transactions are serializable. Those that arrive during one commit share the next.
 */
export class Catalog {
  #mirror = new MemoryTables();
  #head = emptyHead;
  /** This mirror's writer ID in the history. It changes when all is read again, since its last commits may be gone. */
  #writer = newWriter();
  #transactions: Transaction[] = [];
  #readers: Waiter[] = [];
  #busy = false;
  readonly #recentCommits = new RecentCommits();
  readonly #subscribers = new Set<Subscriber>();

  constructor(
    private readonly journal: Journal,
    private readonly knownCommits: KnownCommits,
    private readonly recover: Recovery,
    private readonly reports: ReportLoader,
  ) {}

  /** The state as this process last saw it. It can change at any `await`. */
  get current(): Reader {
    return this.#mirror;
  }

  /** Which commits `current` has. */
  get history(): History {
    return this.#head.history;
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
   * Stores all that `decide` writes or, if it throws, none of it. If another process commits first, `decide` runs again
   * on the newer state, so it must have no other effect.
   * @param options.first Run ahead of the rest of the batch, and so see only state that subscribers have been told of.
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
    while (this.#transactions.length + this.#readers.length > 0) await this.#commitBatch();
    this.#busy = false;
  }

  async #commitBatch(): Promise<void> {
    const transactions = this.#transactions.splice(0);
    let sent = false;
    try {
      // A hub that loses a race claims the next turn for twice the time it took, so a busy hub cannot starve it.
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
        const draft = new Draft(this.#mirror);
        const answers = transactions.map((transaction) => transaction.run(draft));
        for (const subscriber of this.#subscribers) subscriber.beforeCommit?.(draft);
        const step = { head: this.#headAfter(this.#head, draft.version), audit: draft.auditRecords };
        const pieces = draft.pieces();
        sent = !draft.isEmpty;
        if (!sent || (await this.journal.commit(this.#head, step, forJournal(pieces, this.#head.version)))) {
          if (sent) this.#advance(step, pieces);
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

  /**
   * Catches up, and resolves the waiting `refresh` calls. 'free' allows a commit at once, 'taken' means that another
   * hub has the turn, and 'moved' that the head must be read again.
   */
  async #synchronize(): Promise<'free' | 'taken' | 'moved'> {
    const { length } = this.#readers;
    // Read before the head, so that no known commit is newer than the head merely by timing.
    const known = this.knownCommits.all;
    const lostBy = (head: Head) => (head === emptyHead ? [] : known.filter((commit) => lacks(head.history, commit)));
    const { head, mustYield } = await this.journal.watchHead();
    const { redis } = this.journal;
    const lost = lostBy(head);
    const isInStep = head.commit === this.#head.commit && lost.length === 0;
    const isBehind = head.commit !== this.#head.commit && this.#recentCommits.includes(head);

    let isCurrent = true;
    if (isInStep) this.#recentCommits.confirmedBy(redis);
    else if (isBehind && (lost.length === 0 || this.#recentCommits.mayHaveFailedOver(redis)))
      isCurrent = await this.#writeBack(head);
    else if (lost.length > 0) isCurrent = await this.#commitRecovery(head, lost);
    else isCurrent = await this.#catchUp((found) => lostBy(found).length === 0);
    if (!isCurrent) return 'moved';

    this.knownCommits.forgetReportsIn(this.history);
    for (const reader of this.#readers.splice(0, length)) reader.resolve();
    if (!isInStep) return 'moved';
    return mustYield ? 'taken' : 'free';
  }

  /** An era begins with the first commit, and with any commit that replaces the whole catalog. */
  #headAfter(parent: Head, version: number): Head {
    const isFresh = parent === emptyHead || version - parent.version >= restoreLeap;
    const known = [parent.history, this.history, ...this.knownCommits.all];
    const history = isFresh ? newEra(Date.now(), known) : parent.history;
    return { commit: uuid(), version, history: withCommit(history, this.#writer, version) };
  }

  /** Writes back what Redis has lost, under this mirror's own head, so that the history goes on unbroken. */
  async #writeBack(stale: Head): Promise<boolean> {
    const entries = lostSince((await this.journal.readAll()).rows, this.#mirror);
    const reported = this.#mirror.all('members').map(({ name }) => name);
    const { audit } = this.#recentCommits;
    if (!(await this.journal.commit(stale, { head: this.#head, audit }, [{ entries, reported }]))) return false;
    for (const subscriber of this.#subscribers) subscriber.repaired?.(entries.length);
    return true;
  }

  /** A store that went back in time is not read until its recovery is committed. False if another commit came first. */
  async #commitRecovery(stale: Head, lost: readonly CommitRef[]): Promise<boolean> {
    const { rows: found } = await this.journal.readAll();
    await this.reports.loadAll(found);
    const known = Math.max(this.#head.version, ...lost.map(({ version }) => version));
    const hasAll = [latestCommit(stale.history), ...lost].every((commit) => !commit || !lacks(this.history, commit));
    const draft = new Draft(found);
    draft.version = Math.max(draft.version, known) + restoreLeap;
    const { value: lastChange } = await new AuditLog(this.journal.redis).newestFirst('done').next();
    this.recover(draft, hasAll ? this.#mirror : undefined, lastChange ? Date.parse(lastChange.entry.time) : 0);

    const head = this.#headAfter(stale, draft.version);
    const step = { head: { ...head, history: { ...head.history, followsLoss: true } } };
    const audit = [...this.#recentCommits.audit, ...draft.auditRecords];
    if (!(await this.journal.commit(stale, { ...step, audit }, forJournal(draft.pieces(), Infinity)))) return false;
    for (const { table, key, after } of draft.changes()) found.set(table, key, after);
    this.#reset(found, step.head);
    this.#recentCommits.add([], audit);
    for (const subscriber of this.#subscribers) subscriber.recovered?.({ found: stale.version, known });
    return true;
  }

  /** False if the store has gone back since its head was read. */
  async #catchUp(isIntact: (head: Head) => boolean): Promise<boolean> {
    const steps = this.#head === emptyHead ? undefined : await this.journal.readSince(this.#head);
    if (steps) return this.#follow(steps).then(() => true);

    const { head, rows } = await this.journal.readAll();
    if (!isIntact(head)) return false;
    await this.reports.loadAll(rows);
    this.#reset(rows, head);
    return true;
  }

  /** Takes other hubs' commits. Their reports are read first, so that no version shows without them. */
  async #follow(steps: readonly Step[]): Promise<void> {
    const reports = await this.reports.loadFor(steps, this.#mirror);
    for (const step of steps) {
      const changes = this.#toChanges(step);
      const isLast = step === steps.at(-1);
      this.#advance(step, [isLast ? withReports(changes, reports, this.#mirror, step.head.version) : changes]);
    }
  }

  #reset(rows: MemoryTables, head: Head): void {
    this.#mirror = rows;
    this.#writer = newWriter();
    this.#recentCommits.clear();
    this.#advance({ head }, []);
    for (const subscriber of this.#subscribers) subscriber.reset?.();
  }

  #toChanges({ entries }: Step): Change[] {
    return entries
      .map((entry) => ({ ...entry, before: this.#mirror.get(entry.table, entry.key) }) as Change)
      .filter(({ before, after }) => before ?? after)
      .map((one) =>
        one.table === 'works' && one.after ? { ...one, after: withKnownReport(one.after, one.before) } : one,
      )
      .sort((a, b) => a.version - b.version);
  }

  #advance({ head, through = [], audit }: Omit<Step, 'entries'>, pieces: Iterable<readonly Change[]>): void {
    this.#head = head;
    this.#recentCommits.add([...through, head.commit], audit);
    const errors: unknown[] = [];
    const announce = (changes: readonly Change[], version: number) => {
      for (const { table, key, after } of changes) this.#mirror.set(table, key, after);
      this.#mirror.version = version;
      try {
        if (changes.length > 0) for (const subscriber of this.#subscribers) subscriber.changed?.(changes);
      } catch (error) {
        // The mirror must still get the whole commit.
        errors.push(error);
      }
    };
    let last: readonly Change[] = [];
    for (const changes of pieces) {
      if (last.length > 0) announce(last, last.at(-1)?.version ?? head.version);
      last = changes;
    }
    announce(last, head.version);
    if (errors.length > 0) throw errors[0];
  }

  #toFault(error: unknown, sent: boolean): Fault {
    if (error instanceof Fault) return error;
    const cause = describeRedisError(error, this.journal.redis) ?? `The hub cannot use Redis (${messageOf(error)})`;
    const effect = sent && !isReplyError(error) ? 'The change is stored whole or not at all' : 'Nothing was stored';
    return new Fault('ServiceUnavailable', `${cause}. ${effect}; try again once Redis is well.`);
  }
}
