import { Fault, messageOf, pollFor } from '@flotilla/core';
import { Redis, type ChainableCommander, type RedisOptions } from 'ioredis';
import { gatherWrites } from './gather.ts';

/** The address without its password. */
export function describeRedis(url: string): string {
  const parsed = URL.parse(url);
  if (!parsed || !/^rediss?:$/.test(parsed.protocol)) {
    throw new Fault('BadRequest', 'The Redis URL must look like redis://[user:password@]host:port[/database].');
  }
  return `${parsed.protocol}//${parsed.host}${parsed.pathname}`;
}

/**
 * A command is sent once or fails at once. Nothing waits for Redis to come back, and nothing is sent again behind the
 * caller's back, which could carry an old decision onto a new connection.
 */
const failFast: RedisOptions = {
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  maxRetriesPerRequest: 0,
  socketTimeout: 30_000,
};

/** What a BullMQ Worker needs of its connection. */
const patient: RedisOptions = { maxRetriesPerRequest: null };

const startupPatienceMs = 5000;

/** Resolves once Redis answers. From then on the connection comes back by itself. */
export async function connect(url: string, manner: 'failFast' | 'patient' = 'failFast'): Promise<Redis> {
  const address = describeRedis(url);
  const redis = new Redis(url, {
    ...(manner === 'failFast' ? failFast : patient),
    retryStrategy: (attempt) => Math.min(attempt * 100, 1000),
  });
  let lastError = 'it does not answer';
  redis.setMaxListeners(0).on('error', (error) => (lastError = messageOf(error)));
  redis.on('connect', () => gatherWrites(redis.stream));
  // A Redis that accepts the connection and is not ready yet is loading its data, however long that takes.
  do {
    if (await pollFor(() => redis.status === 'ready' || undefined, startupPatienceMs, 5)) return redis;
  } while (await isLoading(url));
  redis.disconnect();
  throw new Fault(
    'ServiceUnavailable',
    `Cannot use Redis at ${address}: ${lastError}. Check that it runs, and the URL.`,
  );
}

/** One command on a connection of its own, or `undefined` if that Redis does not take it. */
async function askOnce(url: string, command: (redis: Redis) => Promise<string>): Promise<string | undefined> {
  const redis = new Redis(url, { retryStrategy: null, enableReadyCheck: false, commandTimeout: 5000 });
  redis.on('error', () => {});
  try {
    return await command(redis);
  } catch {
    return undefined;
  } finally {
    redis.disconnect();
  }
}

async function isLoading(url: string): Promise<boolean> {
  return /^loading:1/m.test((await askOnce(url, (redis) => redis.info('persistence'))) ?? '');
}

/** Whether a Redis answers at this URL and takes its password. */
export async function redisAnswers(url: string): Promise<boolean> {
  return (await askOnce(url, (redis) => redis.info('server'))) !== undefined;
}

export async function shutDownRedis(url: string): Promise<void> {
  await askOnce(url, (redis) => redis.shutdown());
}

/** Runs a pipeline or a transaction and throws its first error. `undefined` means that a watched key changed. */
export async function execute<Replies extends unknown[]>(commands: ChainableCommander): Promise<Replies | undefined> {
  const results = await commands.exec().catch((error: Error & { previousErrors?: Error[] }) => {
    throw error.previousErrors?.[0] ?? error;
  });
  return results?.map(([error, reply]) => {
    if (error) throw error;
    return reply;
  }) as Replies | undefined;
}

/** Runs a pipeline, or a transaction that watches nothing. */
export async function replies<Replies extends unknown[]>(commands: ChainableCommander): Promise<Replies> {
  const all = await execute<Replies>(commands);
  if (!all) throw new Error('Redis aborted a transaction');
  return all;
}

export function* chunks<T>(items: readonly T[], size = 500): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}
