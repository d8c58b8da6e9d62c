import type { ServerResponse } from 'node:http';
import { onceEnded, smallBytes, type Budget } from './budget.ts';

/** Memory that is kept for one client until it has read its reply. */
export interface Hold {
  /** The client has read some more. */
  progressed(): void;
  release(): void;
}

interface Entry {
  reply: ServerResponse;
  bytes: number;
  idleMs: number;
}

/** Keeps the large replies that clients have yet to read within a budget. One reply may be larger than that. */
export class Outbox {
  readonly #entries = new Set<Entry>();
  #bytes = 0;

  constructor(private readonly budget: Budget) {}

  /**
   * Whether a reply fits, once the clients that have stopped reading are dropped.
   * @param measure Gives its size. It is called only if other replies are waiting.
   */
  makeRoom(measure: () => number): boolean {
    const bytes = this.#entries.size > 0 ? this.#weigh(measure()) : 0;
    if (bytes <= smallBytes) return true;
    this.#dropUntilItFits(bytes, this.budget.patienceMs.underPressure);
    return this.#fits(bytes);
  }

  /** Takes the room, if need be from the clients that have gone longest without reading. */
  hold(reply: ServerResponse, size: number): Hold {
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

  /** Counts one more period against each client, and drops those that have read nothing for too long. */
  sweep(periodMs: number): void {
    for (const entry of this.#entries) if ((entry.idleMs += periodMs) > this.budget.patienceMs.usual) this.#drop(entry);
  }

  /** No reply counts for the whole budget, or the next one, however small, would cut off its reader. */
  #weigh(bytes: number): number {
    return Math.min(bytes, this.budget.bytes * 0.75);
  }

  #fits(bytes: number): boolean {
    return this.#bytes + bytes <= this.budget.bytes;
  }

  #dropUntilItFits(bytes: number, patienceMs: number): void {
    if (this.#fits(bytes)) return;
    for (const entry of [...this.#entries].sort((a, b) => b.idleMs - a.idleMs))
      if (!this.#fits(bytes) && entry.idleMs >= patienceMs) this.#drop(entry);
  }

  #drop(entry: Entry): void {
    this.#release(entry);
    entry.reply.req.socket.destroy();
  }

  #release(entry: Entry): void {
    if (this.#entries.delete(entry)) this.#bytes -= entry.bytes;
  }
}
