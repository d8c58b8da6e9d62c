import { Fault } from '@flotilla/core';
import { redisFault } from '@flotilla/store';

/** Throws the error again, but without its cause if that lies in Redis. The cause may name a server, which only token holders may learn. */
export function hideStoreFailure(error: unknown): never {
  const isFromRedis = error instanceof Fault ? error.code === 'ServiceUnavailable' : redisFault(error);
  throw isFromRedis ? new Fault('ServiceUnavailable', 'The hub cannot reach Redis.') : error;
}
