import type { ObjectKey } from '@flotilla/core';

const perBatch = 100;
const few = 10;

/**
 * The keys that a dispatcher has yet to look at. They go oldest first, except that a change of a few does not wait
 * behind a large one: it may have every other batch to itself.
 */
export class Checklist {
  readonly #keys = new Set<ObjectKey>();
  readonly #news = new Set<ObjectKey>();
  #newsWentAhead = false;

  get isEmpty(): boolean {
    return this.#keys.size === 0;
  }

  add(key: ObjectKey): void {
    this.#keys.add(key);
    this.#news.add(key);
  }

  /** @param isDue Those that are not are struck off on the way. */
  takeBatch(isDue: (key: ObjectKey) => boolean): ObjectKey[] {
    const batch: ObjectKey[] = [];
    for (const key of this.#inTurn(isDue)) {
      if (batch.length === perBatch) break;
      this.#keys.delete(key);
      this.#news.delete(key);
      if (isDue(key)) batch.push(key);
    }
    return batch;
  }

  #inTurn(isDue: (key: ObjectKey) => boolean): Iterable<ObjectKey> {
    const mayGoAhead = this.#keys.size > perBatch && !this.#newsWentAhead;
    const news = mayGoAhead ? [...this.#news].filter(isDue) : [];
    if (mayGoAhead) this.#news.clear();
    this.#newsWentAhead = news.length > 0 && news.length <= few;
    return this.#newsWentAhead ? news : this.#keys;
  }
}
