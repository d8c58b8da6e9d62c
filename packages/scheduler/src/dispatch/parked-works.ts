import { cached } from '@flotilla/core';
import type { ObjectKey } from '@flotilla/core';

/** One cluster's Works that are not dispatched because they wait for a prerequisite. */
export class ParkedWorks {
  readonly #blockers = new Map<ObjectKey, ObjectKey>();
  readonly #byBlocker = new Map<ObjectKey, Set<ObjectKey>>();

  add(key: ObjectKey, blocker: ObjectKey): void {
    this.delete(key);
    this.#blockers.set(key, blocker);
    cached(this.#byBlocker, blocker, () => new Set()).add(key);
  }

  /** False if it was not parked. */
  delete(key: ObjectKey): boolean {
    const blocker = this.#blockers.get(key);
    if (blocker === undefined) return false;
    const others = this.#byBlocker.get(blocker);
    others?.delete(key);
    if (others?.size === 0) this.#byBlocker.delete(blocker);
    return this.#blockers.delete(key);
  }

  /** Removes and returns those that wait for this prerequisite, or all. */
  take(blocker?: ObjectKey): ObjectKey[] {
    const keys = [...((blocker === undefined ? this.#blockers.keys() : this.#byBlocker.get(blocker)) ?? [])];
    for (const key of keys) this.delete(key);
    return keys;
  }
}
