import { messageOf, type QueueDepth } from '@flotilla/core';
import { createRedisBackend, Queue, QueueKeys, Worker, type IQueueBackend, type JobProgress } from 'bullmq';
import type { Redis } from 'ioredis';
import { afterPendingCommands } from '../redis/gather.ts';
import { queueName, type JobData, type NewJob } from './jobs.ts';
import { depth } from './scripts/depth.ts';
import { peek } from './scripts/peek.ts';
import { withdraw } from './scripts/withdraw.ts';

/** How long a job stays an agent's without a renewal. No longer than the lease, so it is free for the next agent. */
export const lockMs = 8000;

/** The least time between two checks for stalled jobs. A job is marked by one check, and returned by the next. */
export const stallCheckMs = 1000;

export type JobQueue = Queue<JobData, null, string, JobData, null, string, IQueueBackend>;
export type JobWorker = Worker<unknown, null, string, IQueueBackend, JobProgress>;

/** What an agent could take now. */
export interface QueueState {
  /** The ID of the latest dispatch that should have a job. */
  lastDispatch: string;
  isPaused: boolean;
  /** Jobs that BullMQ gives out before any with a priority: questions, and jobs that have stalled. */
  first: number;
  edits: number;
  changes: number;
  background: number;
  active: number;
  nextDelayedAt: number;
}

const settings = {
  // With these two, starting needs no answer from Redis, and so cannot fail permanently.
  skipWaitingForReady: true,
  skipVersionCheck: true,
  autorun: false,
  lockDuration: lockMs,
  stalledInterval: stallCheckMs,
  maxStalledCount: Number.MAX_SAFE_INTEGER,
  defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
  streams: { events: { maxLen: 100 } },
};

/** One for each connection. The Queues and Workers on it then hold no listener, and are cheap to make and to drop. */
const backends = new WeakMap<Redis, IQueueBackend>();

function backendOn(connection: Redis): IQueueBackend {
  const backend =
    backends.get(connection) ?? createRedisBackend(queueName, { ...settings, connection }).on('error', () => {});
  backends.set(connection, backend);
  return backend;
}

/** Whether a queue's keys hold something that BullMQ did not write. Redis's other refusals have codes, or name the ACL. */
function isDamage(error: unknown): boolean {
  return error instanceof SyntaxError || /^(WRONGTYPE|ERR (?!ACL|The user))/.test(messageOf(error));
}

/** One cluster's BullMQ queue, on a shared connection. It keeps no state, and needs no closing. */
export class MemberQueue {
  constructor(
    private readonly redis: Redis,
    readonly names: { prefix: string; config: string; wakeUpChannel: string },
  ) {}

  /** @param writesSettings Also stores BullMQ's own settings, such as how many events to keep. */
  open(writesSettings = false): JobQueue {
    return new Queue(queueName, { ...this.#options, skipMetasUpdate: !writesSettings }, this.#backend);
  }

  /** A Worker whose jobs are taken by hand. One that blocked on the queue would need a connection of its own. */
  startWorker(): JobWorker {
    return new Worker(queueName, null, this.#options, this.#backend);
  }

  /** Returns the job's ID. */
  async add({ name, data, opts }: NewJob): Promise<string | undefined> {
    return (await this.mending(this.open().add(name, data, opts))).id;
  }

  /** Adds a job and wakes the cluster's agent, in one write to Redis. undefined if the queue was damaged. */
  async announce(job: NewJob): Promise<string | undefined> {
    const [id] = await Promise.all([this.add(job).catch(unlessDamage), afterPendingCommands().then(() => this.wake())]);
    return id;
  }

  async wake(): Promise<void> {
    await this.redis.publish(this.names.wakeUpChannel, '');
  }

  /** Takes back a job, unless an agent has it. If the cluster has left, also deletes the keys that adding it made. */
  async withdraw(id: string): Promise<void> {
    const keys = ['wait', 'prioritized', id].map((name) => this.#key(name));
    await this.mending(withdraw(this.redis, keys, [id])).catch(unlessDamage);
    if (await this.hasLeft()) await this.clear();
  }

  /** How many jobs of this priority wait. 0 stands for those with none. */
  async waitingWith(priority: number): Promise<number> {
    const counts = await this.mending(this.open().getCountsPerPriority([priority])).catch(unlessDamage);
    return counts?.[priority] ?? 0;
  }

  async peek(): Promise<QueueState> {
    const keys = [...this.#lists, this.#key('meta')];
    const [lastDispatch, paused, ...jobs] = await this.mending(peek(this.redis, keys, [this.names.config]));
    const [first = 0, edits = 0, changes = 0, prioritized = 0, active = 0, nextDelayedAt = Infinity] = jobs;
    const background = prioritized - edits - changes;
    return { lastDispatch, isPaused: paused === 1, first, edits, changes, background, active, nextDelayedAt };
  }

  async depth(): Promise<QueueDepth> {
    const counts = await this.mending(depth(this.redis, this.#lists, [this.#key('')])).catch(unlessDamage);
    const [waiting = 0, prioritized = 0, active = 0, delayed = 0, works = 0] = counts ?? [];
    return { jobs: { waiting, prioritized, active, delayed }, works };
  }

  async hasLeft(): Promise<boolean> {
    return !(await this.redis.exists(this.names.config));
  }

  /** Deletes all keys but those of single jobs. */
  async clear(): Promise<void> {
    await this.redis.unlink(Object.values(new QueueKeys(this.names.prefix).getKeys(queueName)));
  }

  /** Empties the queue if this command finds it damaged, and still fails. The agent notices that jobs were lost. */
  async mending<T>(command: Promise<T>): Promise<T> {
    try {
      return await command;
    } catch (error) {
      // The jobs' own keys stay, and may be damaged too, so new jobs get IDs that none has had.
      if (isDamage(error)) await Promise.all([this.clear(), this.redis.set(this.#key('id'), Date.now())]);
      throw error;
    }
  }

  get #options() {
    return { ...settings, connection: this.redis, prefix: this.names.prefix };
  }

  get #backend() {
    return () => backendOn(this.redis).forQueue(queueName, this.names.prefix);
  }

  get #lists(): string[] {
    return ['wait', 'prioritized', 'active', 'delayed'].map((name) => this.#key(name));
  }

  #key(name: string): string {
    return `${this.names.prefix}:${queueName}:${name}`;
  }
}

export function unlessDamage(error: unknown): undefined {
  if (!isDamage(error)) throw error;
}
