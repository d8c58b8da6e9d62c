import { setTimeout } from 'node:timers/promises';
import type { ObjectKey } from '@flotilla/core';
import { Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import { chunks } from '../redis/connect.ts';

/** A job names what to look at, and carries nothing else. */
export type Job = { key: ObjectKey } | { question: string };

/** How long a key may go unsettled before it is queued again, in case its job was lost. */
export const requeueAfterMs = 20_000;

const queueName = 'queue';
const leaveNoTrace = { removeOnComplete: true, removeOnFail: true };

export interface Consumer {
  setConcurrency(workers: number): void;
  /** Takes no more jobs, and waits this long for those in hand. */
  close(graceMs: number): Promise<void>;
}

export interface ConsumerOptions {
  workers: number;
  handle(job: Job): Promise<void>;
  onError(error: Error): void;
}

/** One cluster's BullMQ queue. */
export class MemberQueue {
  #queue: Queue<Job> | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly prefix: string,
  ) {}

  /**
   * A key waits at most once. `keepLastIfActive` runs it again if it is added while its job is active; as a job ID,
   * or without that flag, the key would swallow that change.
   */
  async addKeys(keys: readonly ObjectKey[]): Promise<void> {
    for (const chunk of chunks(keys, 100)) {
      const jobs = chunk.map((key) => ({
        name: 'work',
        data: { key },
        opts: { ...leaveNoTrace, deduplication: { id: key, keepLastIfActive: true } },
      }));
      await this.#use((queue) => queue.addBulk(jobs));
    }
  }

  /** A question goes ahead of every key. */
  async addQuestion(question: string): Promise<void> {
    await this.#use((queue) => queue.add('question', { question }, { ...leaveNoTrace, lifo: true }));
  }

  consume(connection: Redis, options: ConsumerOptions): Consumer {
    const worker = new Worker<Job>(queueName, (job) => options.handle(job.data), {
      connection,
      prefix: this.prefix,
      concurrency: options.workers,
      // A dead agent's active jobs block their keys until they count as stalled.
      lockDuration: 8000,
      stalledInterval: 3000,
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      runRetryDelay: 1000,
    });
    worker.on('error', (error) => options.onError(error));
    return {
      setConcurrency: (workers) => void (worker.concurrency = workers),
      close: async (graceMs) => {
        // Without Redis, or with a frozen member, a graceful close never ends.
        const closed = worker.close().catch(() => {});
        await Promise.race([closed, setTimeout(graceMs, undefined, { ref: false })]);
      },
    };
  }

  async close(): Promise<void> {
    await this.#queue?.close();
  }

  /** A Queue that fails while it starts never works, so one that has failed is not used again. */
  async #use(action: (queue: Queue<Job>) => Promise<unknown>): Promise<void> {
    const options = { connection: this.redis, prefix: this.prefix, streams: { events: { maxLen: 1 } } };
    const queue = (this.#queue ??= new Queue<Job>(queueName, { ...options, skipWaitingForReady: true }).on(
      'error',
      () => {},
    ));
    try {
      await action(queue);
    } catch (error) {
      this.#queue = undefined;
      void queue.close().catch(() => {});
      throw error;
    }
  }
}
