import { pollFor, sleep } from '@flotilla/core';
import { Queue, type JobType } from 'bullmq';
import { Redis } from 'ioredis';
import { hubKeys, memberKeys, parseAddress, type MemberAddress } from '../../packages/store/src/layout.ts';
import { queueName } from '../../packages/store/src/queue/jobs.ts';

const pollMs = 10;

/** Redis may be in a fault of its own, so a command can fail. */
const ignoreFailure = () => undefined;

/** One cluster's queue, as an operator reaches it with BullMQ's own tools. */
export class ClusterQueue {
  readonly name: string;
  /** How many jobs the faults have found in the queue, and removed. */
  removedJobs = 0;
  readonly #queue: Queue;
  readonly #lease: string;

  private constructor(
    private readonly redis: Redis,
    address: MemberAddress,
  ) {
    const { prefix, lease } = memberKeys(address);
    this.name = `the queue of ${address.name}`;
    this.#lease = lease;
    this.#queue = new Queue(queueName, { connection: redis, prefix, skipMetasUpdate: true }).on('error', ignoreFailure);
  }

  static async openAll(redisPort: number): Promise<ClusterQueue[]> {
    const settings = { host: '127.0.0.1', port: redisPort, commandTimeout: 2000, retryStrategy: () => 200 };
    const redis = new Redis(settings).on('error', ignoreFailure);
    const addresses = await redis.smembers(hubKeys.members);
    return addresses.toSorted().map((address) => new ClusterQueue(redis, parseAddress(address)));
  }

  /** Removes the waiting and delayed jobs, again and again. */
  drain(until: Promise<void>): Promise<void> {
    return this.#removeJobs(until, ['wait', 'prioritized', 'delayed'], () => this.#queue.drain(true));
  }

  /** Removes all of the queue, with its active jobs and the counter of their IDs, again and again. */
  async obliterate(until: Promise<void>): Promise<void> {
    const states = ['wait', 'prioritized', 'delayed', 'active'] as const;
    await this.#removeJobs(until, states, () => this.#queue.obliterate({ force: true }));
    // BullMQ pauses the queue first, and it stays paused if Redis fails then.
    await pollFor(() => this.#queue.resume().then(() => true, ignoreFailure), Infinity);
  }

  /** Whether this agent has the cluster's lease, and the queue has active jobs. */
  async isBusyWith(agentId: string): Promise<boolean> {
    const both = await Promise.all([this.redis.get(this.#lease), this.#queue.getActiveCount()]).catch(ignoreFailure);
    const [holder, active = 0] = both ?? [];
    return active > 0 && Boolean(holder?.startsWith(`${agentId} `));
  }

  /** The IDs of the jobs that are active, or that an agent could take now. */
  dueJobs(): Promise<string[]> {
    return this.#queue.getRanges(['wait', 'prioritized', 'active']);
  }

  async #removeJobs(until: Promise<void>, states: readonly JobType[], remove: () => Promise<void>): Promise<void> {
    const removeIfAny = async () => {
      const jobs = await this.#queue.getJobCountByTypes(...states);
      if (jobs > 0) await remove();
      this.removedJobs += jobs;
    };
    do await removeIfAny().catch(ignoreFailure);
    while (await Promise.race([until.then(() => false), sleep(pollMs).then(() => true)]));
  }
}
