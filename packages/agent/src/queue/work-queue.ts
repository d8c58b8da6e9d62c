import type { ObjectKey } from '@flotilla/core';

/** Keys that came together, the first of them last. */
type Batch = ObjectKey[];

const mostKeysOfEdit = 10;

/**
 * The keys that wait for one of a cluster's workers, each at most once. The oldest batch and the newest take turns, so
 * one edit does not wait behind thousands of Works, and a stream of edits starves none of those.
 */
export class WorkQueue {
  readonly #batches: Batch[] = [];
  readonly #waiting = new Set<ObjectKey>();
  readonly #edits = new WeakSet<Batch>();
  #isNewestsTurn = false;

  get keys(): ObjectKey[] {
    return [...this.#waiting];
  }

  /** A key that waits already keeps its place. */
  add(keys: readonly ObjectKey[]): void {
    const fresh = keys.filter((key) => !this.#waiting.has(key));
    this.#addBatch(fresh, false);
  }

  /** A key that waits already joins the new batch too, and goes from whichever place comes first. */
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
    // Neither the rest of a large change nor what it stirs up on the member may bury an edit that has come in its midst.
    const goesBeforeLast = !isEdit && this.#edits.has(this.#batches.at(-1) ?? []);
    this.#batches.splice(goesBeforeLast ? -1 : this.#batches.length, 0, batch);
  }
}
