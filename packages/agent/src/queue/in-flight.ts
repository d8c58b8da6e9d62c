import { defaultWorkers } from '@flotilla/core';

/** With this many keys running, each cluster is held to one worker. */
const mostInFlight = { always: 512, whileBusy: 32 };

/** The agent's load is judged over at least this long. */
const windowMs = 100;

/** The time now, and how long the event loop has been idle in all. */
type Clock = () => { at: number; idleMs: number };

const eventLoop: Clock = () => ({ at: performance.now(), idleMs: performance.nodeTiming.idleTime });

/**
 * Counts the keys that all of an agent's clusters are running. Each needs a connection, whose handshake costs as much as
 * several applies. More of them help only while the agent waits for its members, and not while its CPU is the limit.
 */
export class InFlight {
  count = 0;
  /** Undefined while few keys run, since the idle time before a burst says nothing about the burst. */
  #load: { at: number; idleMs: number; wasMostlyIdle: boolean } | undefined;

  constructor(private readonly clock = eventLoop) {}

  /** How many of a cluster's workers may run now. A cluster with more than the default is known to need them. */
  allowed(workers: number): number {
    if (this.count < mostInFlight.whileBusy / 2) this.#load = undefined;
    if (this.count < mostInFlight.whileBusy) return workers;
    const hasRoom = this.count < mostInFlight.always && (workers > defaultWorkers || this.#isMostlyIdle());
    return hasRoom ? workers : Math.min(workers, 1);
  }

  #isMostlyIdle(): boolean {
    const now = this.clock();
    const last = (this.#load ??= { ...now, wasMostlyIdle: false });
    if (now.at - last.at < windowMs) return last.wasMostlyIdle;
    this.#load = { ...now, wasMostlyIdle: now.idleMs - last.idleMs > (now.at - last.at) / 2 };
    return this.#load.wasMostlyIdle;
  }
}
