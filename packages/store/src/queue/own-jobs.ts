import { hash } from 'node:crypto';
import type { ObjectKey } from '@flotilla/core';
import { chunks } from '../redis/pipelines.ts';
import { keysPerJob, mostKeysOfEdit, priorities, retryJob, type NewJob } from './jobs.ts';
import type { MemberQueue } from './member-queue.ts';

/** A retry that is due within this much of the wanted time is left as it is. */
const sameTimeMs = 100;

/** While the agent has few keys queued, they go ahead of a backlog as an edit does. */
const priorityAmong = ({ size }: Map<ObjectKey, number>) =>
  size <= mostKeysOfEdit ? priorities.edit : priorities.background;

/**
 * The jobs that an agent adds to its cluster's queue. It remembers their keys until it takes them, so that it queues no
 * key twice and notices a job that never comes.
 */
export class OwnJobs {
  /** By key: when it was queued. */
  readonly #queued = new Map<ObjectKey, number>();
  /** By key: when its delayed job is due. */
  readonly #delayed = new Map<ObjectKey, number>();

  constructor(private readonly queue: MemberQueue) {}

  async add(name: 'look' | 'compare', all: Iterable<ObjectKey>): Promise<void> {
    const fresh = [...all].filter((key) => !this.#queued.has(key));
    const now = Date.now();
    for (const key of fresh) this.#queued.set(key, now);
    const priority = priorityAmong(this.#queued);
    const jobOf = (keys: ObjectKey[]): NewJob => {
      // An agent that starts again and again adds the same comparisons, which BullMQ then keeps once.
      const jobId = name === 'compare' ? `compare-${hash('sha1', keys.join('\n'))}` : undefined;
      return { name, data: { keys }, opts: { priority, jobId } };
    };
    await Promise.all(Array.from(chunks(fresh.sort(), keysPerJob), (keys) => this.queue.add(jobOf(keys))));
  }

  async delay(key: ObjectKey, afterMs: number): Promise<void> {
    const dueAt = Date.now() + afterMs;
    if (Math.abs(dueAt - (this.#delayed.get(key) ?? 0)) < sameTimeMs) return;
    this.#delayed.set(key, dueAt);
    await this.queue.add(retryJob(key, afterMs, priorityAmong(this.#delayed)));
  }

  /** Removes the key's delayed job, if this agent added one. Another's runs once, and finds nothing to do. */
  async cancelDelay(key: ObjectKey): Promise<void> {
    if (!this.#delayed.delete(key)) return;
    const queue = this.queue.open();
    const id = await queue.getDeduplicationJobId(key);
    // A pull agent that had this queue before may have named any key of Redis as the job's child.
    if (id) await queue.remove(id, { removeChildren: false });
  }

  taken(name: string, keys: readonly ObjectKey[]): void {
    for (const key of keys) {
      this.#queued.delete(key);
      if (name === 'retry') this.#delayed.delete(key);
    }
  }

  /** Forgets and returns the keys that should have been taken by this time. Call this while no job waits. */
  takeOverdue(time: number): ObjectKey[] {
    const overdue: ObjectKey[] = [];
    for (const times of [this.#queued, this.#delayed])
      for (const [key, dueAt] of times) if (dueAt < time && times.delete(key)) overdue.push(key);
    return overdue;
  }
}
