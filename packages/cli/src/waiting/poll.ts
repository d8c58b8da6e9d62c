import { Fault, sleep } from '@flotilla/core';

/** How long after the deadline the hub may still give its last answer. */
const graceMs = 5000;
const maxTimerMs = 2 ** 31 - 1;
const maxIntervalMs = 2000;

export interface PollOptions<Seen> {
  timeout: number;
  /** The shortest time between two looks. */
  minIntervalMs: number;
  /** What to say if the hub is away when the time is up. */
  unreachableMessage: string;
  read: (signal: AbortSignal) => Promise<Seen>;
  isOver: (seen: Seen) => boolean;
  /** Is given each look but the last. */
  show: (seen: Seen) => void;
}

/** Looks until it is over or the time is up, and gives the last look. It rides out a restart of the hub. */
export async function poll<Seen>({
  timeout,
  minIntervalMs: pauseMs,
  unreachableMessage: silence,
  read: look,
  isOver,
  show,
}: PollOptions<Seen>): Promise<Seen> {
  const deadline = Date.now() + timeout;
  for (;;) {
    const askedAt = Date.now();
    const signal = AbortSignal.timeout(Math.min(Math.ceil(Math.max(deadline - askedAt, 0)) + graceMs, maxTimerMs));
    const seen = await look(signal).catch((error: unknown) => {
      if (!(error instanceof Fault && error.code === 'ServiceUnavailable')) throw error;
      if (Date.now() < deadline) return undefined;
      throw new Fault('Timeout', `Timed out. ${silence}\n${error.message}`);
    });
    if (seen !== undefined) {
      if (isOver(seen) || Date.now() >= deadline) return seen;
      show(seen);
    }
    // A large answer is asked for less often, to leave the hub its time for the work.
    await sleep(Math.min(Math.max(pauseMs, 5 * (Date.now() - askedAt)), maxIntervalMs));
  }
}
