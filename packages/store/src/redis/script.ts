import { createHash } from 'node:crypto';
import { messageOf } from '@flotilla/core';
import type { Redis } from 'ioredis';

export type Script<Reply> = (redis: Redis, keys: string[], args: (string | number)[]) => Promise<Reply>;

/** Defines `now`, in milliseconds by Redis's clock, which hub and agents share. */
export const luaNow = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
`;

export function script<Reply>(lua: string): Script<Reply> {
  const sha = createHash('sha1').update(lua).digest('hex');
  return async (redis, keys, args) => {
    const values = [...keys, ...args.map(String)];
    const reply = await redis.evalsha(sha, keys.length, values).catch((error: unknown) => {
      if (!messageOf(error).startsWith('NOSCRIPT')) throw error;
      return redis.eval(lua, keys.length, values);
    });
    return reply as Reply;
  };
}
