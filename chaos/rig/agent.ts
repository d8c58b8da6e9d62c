import { pollFor } from '@flotilla/core';
import type { Process } from '../faults/inject.ts';
import type { ClusterQueue } from './queues.ts';
import type { Service } from './service.ts';

/** An agent that stands by, or whose clusters are at rest, is hit all the same after this long. */
const awaitJobsMs = 2000;

/** An agent that is killed or frozen at a moment when it has active jobs, if it can be. */
export class BusyAgent implements Process {
  readonly name: string;
  /** How often jobs were still active once the agent was killed or frozen. */
  interruptions = 0;

  constructor(
    private readonly service: Service,
    private readonly queues: ClusterQueue[],
  ) {
    this.name = service.name;
  }

  stop(): Promise<void> {
    return this.#interrupt(() => this.service.stop());
  }

  start(): Promise<void> {
    return this.service.start();
  }

  freeze(): Promise<void> {
    return this.#interrupt(() => this.service.freeze());
  }

  thaw(): void {
    this.service.thaw();
  }

  async #interrupt(hit: () => void | Promise<void>): Promise<void> {
    const id = [...this.service.output().matchAll(/^(\S+) is running/gm)].at(-1)?.[1];
    if (!id) throw new Error(`${this.name} has not printed its ID`);
    const isBusy = async () => (await Promise.all(this.queues.map((queue) => queue.isBusyWith(id)))).includes(true);
    await pollFor(async () => (await isBusy()) || undefined, awaitJobsMs, 10);
    await hit();
    if (await isBusy()) this.interruptions++;
  }
}
