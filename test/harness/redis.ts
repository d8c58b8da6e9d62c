import { Redis } from 'ioredis';

/** Reaches behind a hub's back, to lose or inspect its data. */
export async function withRedis(hub, action) {
  const redis = new Redis(hub.redisUrl);
  try {
    return await action(redis.on('error', () => {}));
  } finally {
    redis.disconnect();
  }
}
