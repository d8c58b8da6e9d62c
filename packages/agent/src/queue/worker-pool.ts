import type { ObjectKey } from '@flotilla/core';
import { WorkQueue } from './work-queue.ts';

/** How many keys all the pools of one agent are running. */
export interface InFlightCount {
  count: number;
}

/** Above this total, each cluster keeps one worker. Each needs a connection, so a large fleet would open thousands. */
const mostInFlight = 512;

/** Runs a task for each waiting key, several at once, but never two for one key. */
export class WorkerPool {
  #size = 0;
  readonly #queue = new WorkQueue();
  readonly #running = new Map<ObjectKey, Promise<void>>();
  /** Keys that were taken from the queue while still running. Each is queued again when its run ends. */
  readonly #dirty = new Set<ObjectKey>();

  /** @param task Must not reject. Resolves to true if the key is to be queued again. */
  constructor(
    private readonly inFlight: InFlightCount,
    private readonly task: (key: ObjectKey) => Promise<boolean>,
  ) {}

  get active(): number {
    return this.#running.size;
  }

  isRunning(key: ObjectKey): boolean {
    return this.#running.has(key);
  }

  resize(size: number): void {
    this.#size = size;
    this.#fill();
  }

  /** @param promote Moves up the keys that are already waiting. */
  add(keys: readonly ObjectKey[], promote = false): void {
    this.#queue[promote ? 'promote' : 'add'](keys);
    this.#fill();
  }

  /** Starts no more tasks, and resolves once the running ones have ended. */
  async stop(): Promise<void> {
    this.#size = 0;
    await Promise.all(this.#running.values());
  }

  get unfinished(): ObjectKey[] {
    return [...this.#running.keys(), ...this.#queue.keys];
  }

  #fill(): void {
    while (this.active < Math.min(this.#size, this.inFlight.count < mostInFlight ? Infinity : 1)) {
      const key = this.#queue.take();
      if (key === undefined) return;
      if (this.#running.has(key)) this.#dirty.add(key);
      else this.#start(key);
    }
  }

  #start(key: ObjectKey): void {
    const ended = (again: boolean) => {
      this.inFlight.count--;
      this.#running.delete(key);
      this.add(this.#dirty.delete(key) || again ? [key] : []);
    };
    this.inFlight.count++;
    this.#running.set(key, Promise.resolve(key).then(this.task).then(ended));
  }
}
