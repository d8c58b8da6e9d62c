import { messageOf } from '@flotilla/core';
import type { Redis } from 'ioredis';

/** Removes a key of the wrong type, which a faulty agent may have left, so that the key can be used again. */
export async function unlessWrongType<T>(
  redis: Redis,
  key: string,
  read: (key: string) => Promise<T>,
): Promise<T | undefined> {
  try {
    return await read(key);
  } catch (error) {
    if (!messageOf(error).startsWith('WRONGTYPE')) throw error;
    await redis.unlink(key);
    return undefined;
  }
}
