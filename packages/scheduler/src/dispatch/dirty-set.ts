import type { ObjectKey } from '@flotilla/core';

const perBatch = 100;
const few = 10;

/**
 * The keys that a dispatcher has yet to check, oldest first. So that a small change does not wait behind a large one, a
 * few recent keys may take every other batch.
 */
export class DirtySet {
  readonly #keys = new Set<ObjectKey>();
  readonly #recent = new Set<ObjectKey>();
  #recentWentAhead = false;

  get isEmpty(): boolean {
    return this.#keys.size === 0;
  }

  add(key: ObjectKey): void {
    this.#keys.add(key);
    this.#recent.add(key);
  }

  /** @param isDue Keys for which this is false are dropped. */
  takeBatch(isDue: (key: ObjectKey) => boolean): ObjectKey[] {
    const batch: ObjectKey[] = [];
    for (const key of this.#inTurn(isDue)) {
      if (batch.length === perBatch) break;
      this.#keys.delete(key);
      this.#recent.delete(key);
      if (isDue(key)) batch.push(key);
    }
    return batch;
  }

  #inTurn(isDue: (key: ObjectKey) => boolean): Iterable<ObjectKey> {
    const mayGoAhead = this.#keys.size > perBatch && !this.#recentWentAhead;
    const recent = mayGoAhead ? [...this.#recent].filter(isDue) : [];
    if (mayGoAhead) this.#recent.clear();
    this.#recentWentAhead = recent.length > 0 && recent.length <= few;
    return this.#recentWentAhead ? recent : this.#keys;
  }
}
