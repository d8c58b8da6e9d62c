const atOnce = 10;
const gapMs = 3000;

/** Spreads out the sweeps of many clusters: ten may start at once, and then one every 3 s. */
export class SweepSlots {
  #last = -Infinity;

  /** Returns how long the caller's sweep must wait. */
  book(now = performance.now()): number {
    this.#last = Math.max(this.#last + gapMs, now - (atOnce - 1) * gapMs);
    return Math.max(this.#last - now, 0);
  }
}
