import type { Redis } from 'ioredis';

export type Script<Reply> = (redis: Redis, keys: string[], args: (string | number | Buffer)[]) => Promise<Reply>;

/** Defines `now`, in milliseconds by Redis's clock, which hub and agents share. */
export const luaNow = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
`;

let scriptCount = 0;

/**
 * A typed function that runs a Lua script. ioredis loads the script on each connection, and calls it by its hash.
 * @param repliesIn `Buffer` for a reply that is not all text.
 */
export function script<Reply>(lua: string, repliesIn: '' | 'Buffer' = ''): Script<Reply> {
  const name = `script${++scriptCount}`;
  return (redis, keys, args) => {
    if (!(name in redis)) redis.defineCommand(name, { lua });
    const command = Reflect.get(redis, name + repliesIn) as (...args: unknown[]) => Promise<Reply>;
    return command.call(redis, keys.length, keys, args);
  };
}

/**
 * A script that is sent whole each time, so that it runs before the commands sent after it. A call by hash fails if Redis
 * has dropped the script, and ioredis then sends it again behind those commands.
 */
export function scriptInOrder<Reply>(lua: string): Script<Reply> {
  return (redis, keys, args) => redis.call('EVAL', [lua, keys.length, ...keys, ...args]) as Promise<Reply>;
}
