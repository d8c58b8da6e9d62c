import type { Redis } from 'ioredis';
import type { memberKeys } from '../layout.ts';
import { priorities, queueName, retryJob } from '../queue/jobs.ts';
import { MemberQueue, unlessDamage } from '../queue/member-queue.ts';
import { chunks, pairsOf } from '../redis/pipelines.ts';

/**
 * Gives each key of format 1's sorted set `due` a delayed job for the same time. Doing so again replaces those jobs. The
 * jobs that format 1 left in the queue stay, since they name keys and questions in the same way.
 */
export async function migrateRetries(redis: Redis, keys: ReturnType<typeof memberKeys>): Promise<void> {
  const due = await redis.zrange(`${keys.prefix}:due`, 0, '-1', 'WITHSCORES').catch(unlessDamage);
  const queue = new MemberQueue(redis, keys);
  // A pull agent may have written any key and any time.
  const retries = pairsOf(due ?? []).filter(([key, time]) => key !== '' && Number.isSafeInteger(Math.ceil(+time)));
  for (const chunk of chunks(retries)) {
    const jobs = chunk.map(([key, time]) => retryJob(key, +time - Date.now(), priorities.background));
    await Promise.all(jobs.map((job) => queue.add(job).catch(unlessDamage)));
  }
  // This key of BullMQ's would put off every check for stalled jobs by up to ten minutes.
  await redis.unlink(`${keys.prefix}:${queueName}:stalled-check`);
}
