import { Fault, pollFor } from '@flotilla/core';
import { Connection, type Dial, type Options } from './connection.ts';
import { openSocket } from './socket.ts';
import { describeRedis, parseRedisUrl } from './url.ts';

/** How long Redis may take to answer before its callers get an error. */
const silenceMs = 5000;

/**
 * A command is sent once or fails at once. No command waits for Redis to come back, and none is resent, since that
 * could carry an old decision onto a new connection.
 */
const failFast: Options = { enableOfflineQueue: false, autoResendUnfulfilledCommands: false, maxRetriesPerRequest: 0 };

const persistent: Options = {
  retryStrategy: (attempt) => Math.min(attempt * 100, 500),
  // Redis's estimate of when it will have loaded its data can be far too long.
  maxLoadingRetryTime: 100,
  // The master has become a replica, and its host name may lead to the new master by now: see "a former master that
  // stays connected" in failover.test.ts.
  reconnectOnError: ({ message }) => message.startsWith('READONLY'),
};

const startupTimeoutMs = 5000;

/** For the URL of one server. `Nodes` finds the master behind the other forms. */
export function dialDirectly(url: string): Dial {
  const { endpoints, tls } = parseRedisUrl(url);
  return () => openSocket(endpoints[0], tls);
}

function open(url: string, options: Options, dial = dialDirectly(url)): Connection {
  const { login, db } = parseRedisUrl(url);
  return new Connection(dial, { ...login, db, ...options }, silenceMs);
}

/**
 * Resolves once Redis answers. From then on the connection comes back by itself, and emits `ready` each time.
 * @param dial How to reach the server. The URL then gives only the login and the database.
 */
export async function connect(url: string, dial?: Dial): Promise<Connection> {
  const redis = open(url, { ...failFast, ...persistent }, dial);
  // ioredis goes on in database 0 if it cannot select another.
  let refusal: Error | undefined;
  redis.on('error', (error) => (refusal ??= /DB index|SELECT/i.test(error.message) ? error : undefined));
  do await pollFor(() => redis.status === 'ready' || redis.fault, startupTimeoutMs, 5);
  while (redis.isLoading);
  if (redis.status === 'ready' && !refusal) return redis;

  const fault = new Fault(
    'ServiceUnavailable',
    `Cannot use Redis at ${describeRedis(url)}: ${refusal?.message ?? redis.downReason}. Check that it runs, and the URL.`,
  );
  redis.disconnect();
  throw redis.fault ?? fault;
}

/** Runs one command on a connection of its own. */
async function succeeds(url: string, command: (redis: Connection) => Promise<string>): Promise<boolean> {
  const redis = open(url, { retryStrategy: null, enableReadyCheck: false });
  return command(redis)
    .then(Boolean, () => false)
    .finally(() => redis.disconnect());
}

/** Whether a Redis answers at this URL and takes its password. */
export const redisAnswers = (url: string) => succeeds(url, (redis) => redis.info('server'));

/** Whether a Redis answers at this URL and has loaded its data. */
export const redisIsReady = (url: string) => succeeds(url, (redis) => redis.ping());

export async function shutDownRedis(url: string): Promise<void> {
  await succeeds(url, (redis) => redis.shutdown());
}
