import type { ServerResponse } from 'node:http';
import { onceEnded, smallBytes, type Budget } from './budget.ts';

/** Memory that is kept for one client until it has read its reply. */
export interface Reservation {
  /** The client has read some more. */
  progressed(): void;
  release(): void;
}

interface Entry {
  reply: ServerResponse;
  bytes: number;
  idleMs: number;
}

/** Keeps the large responses that clients have yet to read within a budget. A single response may exceed it. */
export class UnreadResponses {
  readonly #entries = new Set<Entry>();
  #bytes = 0;

  constructor(private readonly budget: Budget) {}

  /**
   * Whether a response fits, after disconnecting the clients that have stopped reading.
   * @param measure Gives the response's size. It is called only if other responses are waiting.
   */
  makeRoom(measure: () => number): boolean {
    const bytes = this.#entries.size > 0 ? this.#weigh(measure()) : 0;
    if (bytes <= smallBytes) return true;
    this.#dropUntilItFits(bytes, this.budget.idleTimeoutMs.underPressure);
    return this.#fits(bytes);
  }

  /** Reserves memory. If the budget is full, the clients that have gone longest without reading are disconnected. */
  reserve(reply: ServerResponse, size: number): Reservation {
    const bytes = this.#weigh(size);
    const entry = { reply, bytes, idleMs: 0 };
    if (bytes > smallBytes) {
      this.#dropUntilItFits(bytes, 0);
      this.#entries.add(entry);
      this.#bytes += bytes;
      onceEnded(reply, () => this.#release(entry));
    }
    return { progressed: () => void (entry.idleMs = 0), release: () => this.#release(entry) };
  }

  /** Adds a period to each client's idle time, and disconnects those that have read nothing for too long. */
  sweep(periodMs: number): void {
    for (const entry of this.#entries)
      if ((entry.idleMs += periodMs) > this.budget.idleTimeoutMs.usual) this.#drop(entry);
  }

  /** A response counts for at most 3/4 of the budget. Otherwise any next response would disconnect its reader. */
  #weigh(bytes: number): number {
    return Math.min(bytes, this.budget.bytes * 0.75);
  }

  #fits(bytes: number): boolean {
    return this.#bytes + bytes <= this.budget.bytes;
  }

  #dropUntilItFits(bytes: number, idleTimeoutMs: number): void {
    if (this.#fits(bytes)) return;
    for (const entry of [...this.#entries].sort((a, b) => b.idleMs - a.idleMs))
      if (!this.#fits(bytes) && entry.idleMs >= idleTimeoutMs) this.#drop(entry);
  }

  #drop(entry: Entry): void {
    this.#release(entry);
    entry.reply.req.socket.destroy();
  }

  #release(entry: Entry): void {
    if (this.#entries.delete(entry)) this.#bytes -= entry.bytes;
  }
}
