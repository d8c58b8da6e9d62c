import { isUtf8 } from 'node:buffer';
import { Redis } from 'ioredis';

const keptLogEntries = 3;

type Command = (string | { base64: string })[];

const argumentFor = (bytes: Buffer) => (isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') });

async function commandsFor(redis: Redis, key: string): Promise<Command[]> {
  const type = await redis.type(key);
  switch (type) {
    case 'string':
      return [['SET', key, (await redis.get(key)) ?? '']];
    case 'hash':
      return Object.entries(await redis.hgetallBuffer(key)).map(([field, value]) => [
        'HSET',
        key,
        field,
        argumentFor(value),
      ]);
    case 'set':
      return [['SADD', key, ...(await redis.smembers(key))]];
    case 'zset':
      return [['ZADD', key, ...(await redis.zrange(key, 0, '-1', 'WITHSCORES')).reverse()]];
    case 'stream':
      return (await redis.xrange(key, '-', '+'))
        .slice(-keptLogEntries)
        .map(([id, fields]) => ['XADD', key, id, ...fields]);
    default:
      throw new Error(`${key} is a ${type}, which cannot be saved`);
  }
}

/** The commands that put a Redis's data back. Queues and keys that expire are left out, as a hub needs neither. */
export async function dumpRedis(url: string): Promise<Command[]> {
  const redis = new Redis(url);
  try {
    const commands: Command[] = [];
    for (const key of (await redis.keys('flotilla:*')).sort())
      if (!key.includes(':queue:') && (await redis.pttl(key)) === -1) commands.push(...(await commandsFor(redis, key)));
    return commands;
  } finally {
    redis.disconnect();
  }
}
