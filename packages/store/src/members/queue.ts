import { Loop, type ObjectKey, type PollSchedule } from '@flotilla/core';
import { createRedisBackend, Queue, Worker, type JobsOptions } from 'bullmq';
import type { Redis } from 'ioredis';
import { chunks } from '../redis/pipelines.ts';
import type { JobNotifications } from './job-notifications.ts';

/** A job names what to look at, and carries nothing else. */
export type Job = { keys: ObjectKey[] } | { question: string };

/** How long a key may go unsettled before it is looked at again, in case its job was lost. */
export const lostJobTimeoutMs = 20_000;

/** How often a queue is polled, since a notification can be lost. */
const pollMs = 5000;

const queueName = 'queue';
const removeWhenDone = { removeOnComplete: true, removeOnFail: true };

export interface Consumer {
  stop(): Promise<void>;
}

export interface ConsumerOptions {
  pace: PollSchedule;
  /** The job completes at once. `due` tracks a key until it is settled, and a question has its own deadline. */
  take: (job: Job) => void;
  onError: (error: unknown) => void;
}

/** One cluster's BullMQ queue. */
export class MemberQueue {
  #queue: Queue<Job> | undefined;
  readonly #options;
  readonly #channel;

  constructor(
    private readonly redis: Redis,
    { prefix, jobChannel }: { prefix: string; jobChannel: string },
  ) {
    // With these options, starting needs no answer from Redis, and so cannot fail permanently.
    this.#options = { connection: redis, prefix, skipWaitingForReady: true, skipVersionCheck: true };
    this.#channel = jobChannel;
  }

  /** A job carries many keys, since a job costs Redis and the agent about as much as all other work on one key. */
  async addKeys(all: readonly ObjectKey[]): Promise<void> {
    for (const keys of chunks(all)) await this.#add({ keys });
  }

  /** A question goes ahead of every key. */
  addQuestion(question: string): Promise<void> {
    return this.#add({ question }, { lifo: true });
  }

  /** Takes jobs when notified. A Worker that blocked on the queue would hold a connection for each cluster. */
  consume(notifications: JobNotifications, { pace, take, onError }: ConsumerOptions): Consumer {
    const settings = { ...this.#options, autorun: false, stalledInterval: 600_000, maxStalledCount: 1000 };
    const worker = new Worker<Job>(queueName, null, settings, (name, given) => createRedisBackend(name, given));
    worker.on('error', onError);
    // Clears the jobs of an agent that died between taking and completing them.
    void worker.startStalledCheckTimer();

    const wake = () => loop.wake();
    const takeAll = async () => {
      await notifications.listen(this.#channel, wake);
      for (let job; (job = await worker.getNextJob(worker.id, { block: false }));) {
        take(job.data);
        job.moveToCompleted(null, worker.id, false).catch(onError);
      }
    };
    const loop = new Loop(takeAll, { everyMs: () => pace.untilNext(pollMs), onError });
    wake();
    return {
      stop: async () => {
        await loop.stop();
        await Promise.all([notifications.unlisten(this.#channel, wake), worker.close(true)]);
      },
    };
  }

  async close(): Promise<void> {
    await this.#queue?.close();
  }

  async #add(job: Job, options?: JobsOptions): Promise<void> {
    const settings = { ...this.#options, streams: { events: { maxLen: 1 } } };
    this.#queue ??= new Queue<Job>(queueName, settings).on('error', () => {});
    await this.#queue.add('job', job, { ...removeWhenDone, ...options });
    await this.redis.publish(this.#channel, '');
  }
}
