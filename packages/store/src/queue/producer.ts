import type { ObjectKey } from '@flotilla/core';
import { dispatchJob, questionJob, type DispatchLink } from './jobs.ts';
import type { MemberQueue } from './member-queue.ts';

/** How many jobs of one priority may wait: this many, and one for every ten Works. */
const mostWaiting = 200;

/** Counting costs a command, so a queue that had room is counted again only after this many jobs. */
const jobsPerCount = 50;

/** The hub's end of a cluster's queue. */
export class Producer {
  /** By priority: how many more jobs may be added before the queue is counted again. */
  readonly #allowance: number[] = [];

  constructor(private readonly queue: MemberQueue) {}

  /**
   * Queues the keys of a dispatch that has just been sent, in the same write, so that both share one sync of the disk.
   * A full queue gets no job. Its agent, once there is one, misses the job and compares everything.
   * @param isAccepted The dispatch's outcome.
   * @param works How many Works the cluster has.
   */
  async follow(isAccepted: Promise<boolean>, keys: ObjectKey[], link: DispatchLink, works: number): Promise<boolean> {
    const [accepted, id] = await Promise.all([isAccepted, this.#addUnlessFull(dispatchJob(keys, link), works)]);
    if (!accepted && id) await this.queue.withdraw(id);
    return accepted;
  }

  /** Queues a question for as long as the hub waits for its answer. */
  async ask<T>(question: string, awaitAnswer: () => Promise<T | undefined>): Promise<T | undefined> {
    const id = await this.queue.announce(questionJob(question));
    const answer = await awaitAnswer();
    if (answer === undefined && id) await this.queue.withdraw(id);
    return answer;
  }

  async #addUnlessFull(job: ReturnType<typeof dispatchJob>, works: number): Promise<string | undefined> {
    const { priority } = job.opts;
    // A hub's first job is not held up by its count.
    const allowance = this.#allowance[priority] ?? 1;
    const count = async () => {
      const hasRoom = (await this.queue.waitingWith(priority)) < mostWaiting + works / 10;
      this.#allowance[priority] = hasRoom ? jobsPerCount : 0;
      return hasRoom;
    };
    if (allowance === 0) return (await count()) ? this.queue.announce(job) : undefined;
    this.#allowance[priority] = allowance - 1;
    const [id] = await Promise.all([this.queue.announce(job), allowance === 1 && count()]);
    return id;
  }
}
