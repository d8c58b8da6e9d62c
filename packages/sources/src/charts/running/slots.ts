import { setTimeout as delay } from 'node:timers/promises';

/** One attempt at some work, which holds a slot. */
export interface Turn {
  /** Aborts when the caller's signal does, or when the attempt must make room and start again later. */
  signal: AbortSignal;
  /** Awaits something from outside, without keeping others from the slot. Call it for one thing at a time. */
  waitFor: <T>(answer: Promise<T>) => Promise<T>;
}

/** In the queue. Work that has begun goes first, since its time limit runs. */
type Place = 'first' | 'last';

type Outcome<T> = { result: T } | { retryAfter: Promise<unknown> };

/** An answer that comes this soon is not worth giving up the slot. */
const patienceMs = 20;

/**
 * Bounds the programs that run at once, so that none which waits for a slow cluster delays another.
 * A waiting program gives up its slot and stays alive. If too many do, it is ended, and started again once its answer is there.
 */
export class Slots {
  readonly #queue: (() => void)[] = [];
  #free: number;
  #mayIdle: number;

  constructor(working: number, idle: number) {
    this.#free = working;
    this.#mayIdle = idle;
  }

  /** `work` may be called again, so it must remember the answers that it has waited for. */
  async run<T>(signal: AbortSignal, work: (turn: Turn) => Promise<T>): Promise<T> {
    for (let place: Place = 'last'; ; place = 'first') {
      const outcome = await this.#attempt(signal, place, work);
      if ('result' in outcome) return outcome.result;
      await outcome.retryAfter;
    }
  }

  async #attempt<T>(outer: AbortSignal, place: Place, work: (turn: Turn) => Promise<T>): Promise<Outcome<T>> {
    const ending = new AbortController();
    const signal = AbortSignal.any([outer, ending.signal]);
    let retryAfter: Promise<unknown> | undefined;
    let release = await this.#take(place, signal);

    const waitFor = async <V>(answer: Promise<V>) => {
      const settled = Promise.allSettled([answer]);
      if (await Promise.race([settled, delay(patienceMs)])) return answer;
      if (this.#mayIdle === 0) {
        retryAfter = settled;
        ending.abort();
        return answer;
      }
      release();
      this.#mayIdle--;
      try {
        await settled;
        release = await this.#take('first', signal);
      } finally {
        this.#mayIdle++;
      }
      return answer;
    };

    try {
      return { result: await work({ signal, waitFor }) };
    } catch (error) {
      if (!retryAfter) throw error;
      return { retryAfter };
    } finally {
      ending.abort();
      release();
    }
  }

  /** Gives a function that frees the slot. Calling that again does nothing. */
  async #take(place: Place, signal: AbortSignal): Promise<() => void> {
    signal.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else await this.#queueUp(place, signal);
    let isHeld = true;
    const release = () => {
      if (!isHeld) return;
      isHeld = false;
      const next = this.#queue.shift();
      if (next) next();
      else this.#free++;
    };
    if (signal.aborted) release();
    signal.throwIfAborted();
    return release;
  }

  #queueUp(place: Place, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = () => {
        this.#queue.splice(this.#queue.indexOf(enter), 1);
        reject(signal.reason);
      };
      const enter = () => {
        signal.removeEventListener('abort', leave);
        resolve();
      };
      signal.addEventListener('abort', leave);
      if (place === 'first') this.#queue.unshift(enter);
      else this.#queue.push(enter);
    });
  }
}
