import { Fault } from '@flotilla/core';
import type { Connection } from './connection.ts';

const connectionLost = /^(Stream isn't writeable|Connection is closed|Command aborted|Reached the max retries)/;

/** By the first word of Redis's error reply. */
const refusals = new Map([
  ['OOM', 'Redis is full: raise its maxmemory'],
  ['MISCONF', 'Redis cannot write to its disk, which may be full'],
  ['NOREPLICAS', 'Redis has too few replicas to take a write'],
  ['READONLY', 'Redis has become a replica'],
  ['CLUSTERDOWN', 'The Redis Cluster is down'],
  ...['MOVED', 'ASK', 'TRYAGAIN'].map((word) => [word, 'Redis is moving keys to another node'] as const),
]);

export function isReplyError(error: unknown): boolean {
  return error instanceof Error && error.name === 'ReplyError';
}

/** What is wrong with Redis, or undefined if the error has another cause. */
export function describeRedisError(error: unknown, connection?: Connection): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (isReplyError(error)) {
    const cause = refusals.get(error.message.split(' ')[0] ?? '') ?? 'Redis refused the hub';
    return `${cause} (${error.message.replace(/\.$/, '')})`;
  }
  if (!connectionLost.test(error.message)) return undefined;
  return `The hub cannot reach Redis${connection ? ` (${connection.downReason})` : ''}: check that it runs, and that its disk is not full`;
}

/** The fault to show a user, if the error is from Redis. */
export function redisFault(error: unknown): Fault | undefined {
  const cause = describeRedisError(error);
  return cause ? new Fault('ServiceUnavailable', `${cause}. Try again once Redis is well.`) : undefined;
}
