import { sleep, type PollSchedule, type ScaleSettings } from '@flotilla/core';
import { Distance } from './distance.ts';
import { Width } from './width.ts';

/** Each period has a reading of the member's kinds, which it answers from memory however slow its etcd is. */
const distancePeriodMs = 60_000;
const checkClosedMs = 1000;

/** When a request was sent, by the clock and by the event loop's total idle time. */
export interface Sent {
  at: number;
  idleMs: number;
}

/** Paces the requests to one member, and learns from its replies how many applies may run at once. */
export class FlowControl {
  /** Called when `workers` has changed. */
  onResize: ((workers: number) => void) | undefined;
  readonly #distance = new Distance();
  readonly #width = new Width();
  #settings: ScaleSettings = { qps: 0 };
  #workers = 0;
  #nextSlot = 0;
  #isClosed = false;

  constructor(private readonly pace: PollSchedule) {}

  get workers(): number {
    return this.#workers;
  }

  get pauseLeftMs(): number {
    return this.#isClosed ? 0 : this.#width.pausedUntil - performance.now();
  }

  configure(settings: ScaleSettings): void {
    this.#settings = settings;
    this.#decide();
  }

  /** Waits for a slot within the rate limit, and for the end of any pause after a 429. */
  async awaitTurn(): Promise<void> {
    do {
      while (this.pauseLeftMs > 0) await sleep(Math.min(this.pauseLeftMs, checkClosedMs));
      await this.awaitSlot();
    } while (this.pauseLeftMs > 0);
  }

  /** Waits for a slot within the rate limit. */
  async awaitSlot(): Promise<void> {
    const { qps } = this.#settings;
    if (qps === 0) return;
    const now = performance.now();
    const slot = Math.max(now, this.#nextSlot);
    this.#nextSlot = slot + 1000 / qps;
    if (slot > now) await sleep(slot - now);
  }

  sending(): Sent {
    return { at: performance.now(), idleMs: performance.nodeTiming.idleTime };
  }

  /** Records the start of a 2xx reply. */
  accepted(sent: Sent, isRead: boolean): void {
    const now = this.sending();
    const timing = { elapsedMs: now.at - sent.at, idleMs: now.idleMs - sent.idleMs };
    if (isRead) this.#distance.record(timing, now.at, this.pace.periodFor(distancePeriodMs));
    else this.#width.written(timing.elapsedMs);
    this.#decide();
  }

  /** Records a write that got a server error, or no answer. */
  writeFailed(sent: Sent): void {
    this.#width.failed(performance.now() - sent.at);
    this.#decide();
  }

  /** Records a 429. */
  throttled(sent: Sent, retryAfterMs: number | undefined): void {
    this.#width.throttled(sent.at, performance.now(), retryAfterMs);
    this.#decide();
  }

  /** Ends a pause, so that it does not hold up a handover. */
  close(): void {
    this.#isClosed = true;
  }

  #decide(): void {
    const workers = this.#width.decide(this.#settings, this.#distance.roundTripMs, performance.now());
    if (workers === this.#workers) return;
    this.#workers = workers;
    this.onResize?.(workers);
  }
}
