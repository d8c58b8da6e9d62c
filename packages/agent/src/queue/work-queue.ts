import type { ObjectKey } from '@flotilla/core';

/** Keys that were added together, in reverse order so that `pop` takes the first. */
type Batch = ObjectKey[];

const mostKeysOfEdit = 10;

/**
 * The keys that wait for one cluster's workers, each at most once. The oldest and the newest batch take turns, so one
 * edit does not wait behind thousands of Works, and a stream of edits does not starve those Works.
 */
export class WorkQueue {
  readonly #batches: Batch[] = [];
  readonly #waiting = new Set<ObjectKey>();
  readonly #edits = new WeakSet<Batch>();
  #isNewestsTurn = false;

  get keys(): ObjectKey[] {
    return [...this.#waiting];
  }

  /** A key that is already waiting keeps its place. */
  add(keys: readonly ObjectKey[]): void {
    const fresh = keys.filter((key) => !this.#waiting.has(key));
    this.#addBatch(fresh, false);
  }

  /** A key that is already waiting also joins the new batch, and is taken from whichever place comes first. */
  promote(keys: readonly ObjectKey[]): void {
    this.#addBatch(keys, keys.length <= mostKeysOfEdit);
  }

  take(): ObjectKey | undefined {
    const fromNewest = this.#isNewestsTurn;
    for (let batch; (batch = this.#batches.at(fromNewest ? -1 : 0));) {
      const key = batch.pop();
      if (key === undefined) this.#batches[fromNewest ? 'pop' : 'shift']();
      else if (this.#waiting.delete(key)) {
        this.#isNewestsTurn = !fromNewest;
        return key;
      }
    }
    return undefined;
  }

  #addBatch(keys: readonly ObjectKey[], isEdit: boolean): void {
    if (keys.length === 0) return;
    const batch = keys.toReversed();
    for (const key of batch) this.#waiting.add(key);
    if (isEdit) this.#edits.add(batch);
    // A small edit stays the newest batch, ahead of the rest of a large change and of that change's watch events.
    const goesBeforeLast = !isEdit && this.#edits.has(this.#batches.at(-1) ?? []);
    this.#batches.splice(goesBeforeLast ? -1 : this.#batches.length, 0, batch);
  }
}
