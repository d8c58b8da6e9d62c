import type { ObjectKey } from '@flotilla/core';
import { Backlog } from './work-queue.ts';

/** What all the pools of one agent have in hand. */
export interface Crowd {
  inHand: number;
}

/** Past this, a cluster keeps just one worker. Each needs a connection, so a large fleet would otherwise open thousands. */
const crowded = 512;

/** Runs a task for each waiting key, several at once, but never two for one key. */
export class Pool {
  /** How many may run at once. */
  #size = 0;
  readonly #backlog = new Backlog();
  readonly #inHand = new Map<ObjectKey, Promise<void>>();
  /** Keys whose turn came while they were in hand. */
  readonly #again = new Set<ObjectKey>();

  /** @param task It must not fail. It gives whether the key is to wait again. */
  constructor(
    private readonly crowd: Crowd,
    private readonly task: (key: ObjectKey) => Promise<boolean>,
  ) {}

  get active(): number {
    return this.#inHand.size;
  }

  holds(key: ObjectKey): boolean {
    return this.#inHand.has(key);
  }

  resize(size: number): void {
    this.#size = size;
    this.#fill();
  }

  /** @param isNews Those of the keys that wait already move up. */
  add(keys: readonly ObjectKey[], isNews = false): void {
    this.#backlog[isNews ? 'promote' : 'add'](keys);
    this.#fill();
  }

  /** Starts no more, and resolves once those in hand have ended. */
  async stop(): Promise<void> {
    this.#size = 0;
    await Promise.all(this.#inHand.values());
  }

  /** The keys that wait or are in hand. */
  get unfinished(): ObjectKey[] {
    return [...this.#inHand.keys(), ...this.#backlog.keys];
  }

  #fill(): void {
    while (this.active < Math.min(this.#size, this.crowd.inHand < crowded ? Infinity : 1)) {
      const key = this.#backlog.take();
      if (key === undefined) return;
      if (this.#inHand.has(key)) this.#again.add(key);
      else this.#start(key);
    }
  }

  #start(key: ObjectKey): void {
    const ended = (again: boolean) => {
      this.crowd.inHand--;
      this.#inHand.delete(key);
      this.add(this.#again.delete(key) || again ? [key] : []);
    };
    this.crowd.inHand++;
    this.#inHand.set(key, Promise.resolve(key).then(this.task).then(ended));
  }
}
