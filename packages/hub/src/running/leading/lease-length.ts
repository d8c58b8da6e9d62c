const minMs = 8000;
const maxMs = 120_000;
const busyCpuMs = 1000;
const rememberMs = 300_000;

/**
 * Chooses the lease duration. A hub cannot renew during a scheduling round, so if a round outlasted the lease, hubs
 * would take it from each other for ever. A pause that used no CPU is a freeze, and does not lengthen the lease.
 */
export class LeaseLength {
  #last: { at: number; cpuMs: number } | undefined;
  #stall = { ms: 0, at: 0 };

  /** Call this at each renewal, with the current time and the CPU time used so far. */
  next(at: number, cpuMs: number): number {
    const last = this.#last ?? { at, cpuMs };
    this.#last = { at, cpuMs };
    const ms = cpuMs - last.cpuMs > busyCpuMs ? at - last.at : 0;
    if (ms > this.#stall.ms || at - this.#stall.at > rememberMs) this.#stall = { ms, at };
    return Math.min(Math.max(minMs, 2 * this.#stall.ms), maxMs);
  }
}
