import type { ObjectKey } from '@flotilla/core';
import type { InFlight } from './in-flight.ts';

interface ActiveJob {
  /** The keys that have had no turn yet, in reverse order so that `pop` takes the first. */
  keys: ObjectKey[];
  unfinished: number;
  finish(): void;
}

/**
 * Runs the keys of a cluster's active jobs, several at once, but never one key twice at once. The newest edit, the
 * oldest edit and the oldest other job take turns, so none of them waits for all of another's keys.
 */
export class WorkerPool {
  #size = 0;
  #turn = 0;
  readonly #edits: ActiveJob[] = [];
  readonly #others: ActiveJob[] = [];
  /** By key: the jobs that wait for its next run. One run serves them all. */
  readonly #waiting = new Map<ObjectKey, ActiveJob[]>();
  readonly #running = new Map<ObjectKey, Promise<void>>();
  /** Keys whose turn came while they were running. Each runs again as soon as that run ends. */
  readonly #dirty = new Set<ObjectKey>();

  /** @param task Must not reject. */
  constructor(
    private readonly inFlight: InFlight,
    private readonly task: (key: ObjectKey) => Promise<void>,
  ) {}

  get active(): number {
    return this.#running.size;
  }

  /** How many more keys, edits aside, would keep every worker busy while the next job is fetched. */
  get room(): number {
    return Math.max(2 * this.#size - this.#others.reduce((sum, { keys }) => sum + keys.length, 0), 0);
  }

  get runningKeys(): ObjectKey[] {
    return [...this.#running.keys()];
  }

  isRunning(key: ObjectKey): boolean {
    return this.#running.has(key);
  }

  isWaiting(key: ObjectKey): boolean {
    return this.#waiting.has(key);
  }

  resize(size: number): void {
    this.#size = size;
    this.#fill();
  }

  /** Resolves once each key has had a run that began after this call. Never resolves if the pool stops first. */
  run(keys: readonly ObjectKey[], isEdit: boolean): Promise<void> {
    if (keys.length === 0) return Promise.resolve();
    return new Promise((finish) => {
      const job = { keys: keys.toReversed(), unfinished: keys.length, finish };
      for (const key of keys) this.#waiting.set(key, [...(this.#waiting.get(key) ?? []), job]);
      (isEdit ? this.#edits : this.#others).push(job);
      this.#fill();
    });
  }

  /** Starts no more tasks, and resolves once the running ones have ended. */
  async stop(): Promise<void> {
    this.#size = 0;
    await Promise.all(this.#running.values());
  }

  #fill(): void {
    while (this.active < this.inFlight.allowed(this.#size)) {
      const key = this.#next();
      if (key === undefined) return;
      if (this.#running.has(key)) this.#dirty.add(key);
      else this.#start(key);
    }
  }

  #next(): ObjectKey | undefined {
    for (const key of this.#dirty) if (!this.#running.has(key) && this.#dirty.delete(key)) return key;
    for (let tried = 0; tried < 3; tried++) {
      const turn = this.#turn++ % 3;
      const key = turn === 2 ? this.#takeFrom(this.#others, 0) : this.#takeFrom(this.#edits, turn === 0 ? -1 : 0);
      if (key !== undefined) return key;
    }
    return undefined;
  }

  /** The next key of the first or the last job. Keys that have run for another job meanwhile are passed over. */
  #takeFrom(jobs: ActiveJob[], end: 0 | -1): ObjectKey | undefined {
    for (let job; (job = jobs.at(end));) {
      const key = job.keys.pop();
      if (key === undefined) jobs.splice(end, 1);
      else if (this.#waiting.get(key)?.includes(job)) return key;
    }
    return undefined;
  }

  #start(key: ObjectKey): void {
    const jobs = this.#waiting.get(key) ?? [];
    this.#waiting.delete(key);
    this.#dirty.delete(key);
    const ended = () => {
      this.inFlight.count--;
      this.#running.delete(key);
      for (const job of jobs) if (--job.unfinished === 0) job.finish();
      this.#fill();
    };
    this.inFlight.count++;
    this.#running.set(key, Promise.resolve(key).then(this.task).then(ended));
  }
}
