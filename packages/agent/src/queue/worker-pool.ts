import type { ObjectKey } from '@flotilla/core';
import { WorkQueue } from './work-queue.ts';

/** What all the pools of one agent have in hand. */
export interface InFlightCount {
  count: number;
}

/** Past this, a cluster keeps just one worker. Each needs a connection, so a large fleet would otherwise open thousands. */
const mostInFlight = 512;

/** Runs a task for each waiting key, several at once, but never two for one key. */
export class WorkerPool {
  /** How many may run at once. */
  #size = 0;
  readonly #queue = new WorkQueue();
  readonly #running = new Map<ObjectKey, Promise<void>>();
  /** Keys whose turn came while they were in hand. */
  readonly #dirty = new Set<ObjectKey>();

  /** @param task It must not fail. It gives whether the key is to wait again. */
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

  /** @param isNews Those of the keys that wait already move up. */
  add(keys: readonly ObjectKey[], promote = false): void {
    this.#queue[promote ? 'promote' : 'add'](keys);
    this.#fill();
  }

  /** Starts no more, and resolves once those in hand have ended. */
  async stop(): Promise<void> {
    this.#size = 0;
    await Promise.all(this.#running.values());
  }

  /** The keys that wait or are in hand. */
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
