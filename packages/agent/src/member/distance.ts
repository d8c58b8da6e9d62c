/** How long one request waited for the start of its reply. */
export interface Timing {
  elapsedMs: number;
  /** The part of `elapsedMs` in which the agent had nothing else to do. */
  idleMs: number;
}

interface Period {
  fastestMs: number;
  longestIdleMs: number;
}

const emptyPeriod = (): Period => ({ fastestMs: Infinity, longestIdleMs: 0 });

/**
 * Estimates the network's round trip to a member from the reads of this period and the last, such as readiness probes.
 * Load on the member slows some replies, but distance slows all, so the fastest counts. A busy agent also sees all
 * replies late, so the estimate is never more than the agent has spent idle while it waited for one.
 */
export class Distance {
  #current = emptyPeriod();
  #previous = emptyPeriod();
  #periodEndsAt = -Infinity;

  /** 0 before the first reply. */
  get roundTripMs(): number {
    const [a, b] = [this.#current, this.#previous];
    return Math.min(a.fastestMs, b.fastestMs, Math.max(a.longestIdleMs, b.longestIdleMs));
  }

  record({ elapsedMs, idleMs }: Timing, now: number, periodMs: number): void {
    if (now >= this.#periodEndsAt) {
      [this.#previous, this.#current] = [this.#current, emptyPeriod()];
      this.#periodEndsAt = now + periodMs;
    }
    this.#current.fastestMs = Math.min(this.#current.fastestMs, elapsedMs);
    this.#current.longestIdleMs = Math.max(this.#current.longestIdleMs, idleMs);
  }
}
