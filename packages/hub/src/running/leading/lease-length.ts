const minMs = 8000;
const maxMs = 120_000;
const busyCpuMs = 1000;
const rememberMs = 300_000;

/**
 * How long a lease to ask for. A hub renews nothing while it decides, so if one decision outlasted the lease, hubs would
 * take it from each other for ever and none would finish. A pause that used no processor time is a freeze, and earns nothing.
 */
export class LeaseLength {
  #last: { at: number; cpuMs: number } | undefined;
  #stall = { ms: 0, at: 0 };

  /** Call it for each renewal, with the time and the processor time used so far. */
  next(at: number, cpuMs: number): number {
    const last = this.#last ?? { at, cpuMs };
    this.#last = { at, cpuMs };
    const ms = cpuMs - last.cpuMs > busyCpuMs ? at - last.at : 0;
    if (ms > this.#stall.ms || at - this.#stall.at > rememberMs) this.#stall = { ms, at };
    return Math.min(Math.max(minMs, 2 * this.#stall.ms), maxMs);
  }
}
