import { Fault, sleep } from '@flotilla/core';

/** How long after the deadline the hub may still give its last answer. */
const graceMs = 5000;
const maxTimerMs = 2 ** 31 - 1;
const maxIntervalMs = 2000;

export interface PollOptions<T> {
  timeout: number;
  minIntervalMs: number;
  /** Added to the error if the hub is unreachable at the deadline. */
  unreachableMessage: string;
  read: (signal: AbortSignal) => Promise<T>;
  isOver: (result: T) => boolean;
  /** Called with every result except the last. */
  show: (result: T) => void;
}

/** Polls until `isOver` or the deadline, and returns the last result. Retries while the hub is unavailable. */
export async function poll<T>(options: PollOptions<T>): Promise<T> {
  const { timeout, minIntervalMs, unreachableMessage, read, isOver, show } = options;
  const deadline = Date.now() + timeout;
  for (;;) {
    const sentAt = Date.now();
    const signal = AbortSignal.timeout(Math.min(Math.ceil(Math.max(deadline - sentAt, 0)) + graceMs, maxTimerMs));
    const result = await read(signal).catch((error: unknown) => {
      if (!(error instanceof Fault && error.code === 'ServiceUnavailable')) throw error;
      if (Date.now() < deadline) return undefined;
      throw new Fault('Timeout', `Timed out. ${unreachableMessage}\n${error.message}`);
    });
    if (result !== undefined) {
      if (isOver(result) || Date.now() >= deadline) return result;
      show(result);
    }
    // Poll a slow request less often, to leave the hub time for its work.
    await sleep(Math.min(Math.max(minIntervalMs, 5 * (Date.now() - sentAt)), maxIntervalMs));
  }
}
