import type { ServerResponse } from 'node:http';
import { onceEnded, smallBytes, type Budget } from './budget.ts';

interface Entry {
  reply: ServerResponse;
  bytes: number;
  /** The time since the body last grew by `smallBytes`. A slower trickle counts as idle. */
  idleMs: number;
  isPaused: boolean;
  abort(): void;
}

/**
 * Keeps the bodies of requests in flight within a budget, from their first byte until they are answered. Past the
 * budget only the oldest large body is read on, up to its route's limit, and the others wait their turn.
 */
export class RequestBodies {
  readonly #entries = new Set<Entry>();
  /** In the order in which they became large. */
  readonly #large = new Set<Entry>();
  #bytes = 0;

  constructor(private readonly budget: Budget) {}

  /** Starts counting a body, before it is read. `abort` ends the request if the body stalls. */
  meter(reply: ServerResponse, abort: () => void): void {
    const entry = { reply, bytes: 0, idleMs: 0, isPaused: false, abort };
    const count = ({ length }: Buffer) => this.#count(entry, length);
    this.#entries.add(entry);
    // A listener would start the flow before Fastify's parser listens too, so the stream is paused first.
    reply.req.pause().on('data', count);
    onceEnded(reply, () => {
      reply.req.off('data', count);
      this.#release(entry);
    });
  }

  /** Adds a period to the idle time of each body that is being read, and aborts those that have stalled. */
  sweep(periodMs: number): void {
    const { usual, underPressure } = this.budget.idleTimeoutMs;
    const isUnderPressure = [...this.#large].some(({ isPaused }) => isPaused);
    for (const entry of this.#entries) {
      const idleTimeoutMs = isUnderPressure && this.#large.has(entry) ? underPressure : usual;
      if (entry.isPaused || entry.reply.req.complete || (entry.idleMs += periodMs) <= idleTimeoutMs) continue;
      this.#entries.delete(entry);
      entry.abort();
    }
  }

  #count(entry: Entry, bytes: number): void {
    if ((entry.bytes % smallBytes) + bytes >= smallBytes) entry.idleMs = 0;
    entry.bytes += bytes;
    if (entry.bytes <= smallBytes) return;
    this.#bytes += this.#large.has(entry) ? bytes : entry.bytes;
    this.#large.add(entry);
    if (this.#mayGoOn(entry)) return;
    entry.isPaused = true;
    entry.reply.req.pause();
  }

  #mayGoOn(entry: Entry): boolean {
    const [oldest] = this.#large;
    return this.#bytes <= this.budget.bytes || entry === oldest;
  }

  #release(released: Entry): void {
    this.#entries.delete(released);
    if (!this.#large.delete(released)) return;
    this.#bytes -= released.bytes;
    for (const entry of [released, ...this.#large]) {
      if (!entry.isPaused || !(entry === released || this.#mayGoOn(entry))) continue;
      entry.isPaused = false;
      entry.idleMs = 0;
      entry.reply.req.resume();
    }
  }
}
