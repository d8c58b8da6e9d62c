import { Redis } from 'ioredis';

/** Reaches behind a hub's back, to lose or inspect its data. On a Redis Cluster it gives a result for each node. */
export async function withRedis(hub, action) {
  if (hub.redisCluster) return Promise.all(hub.redisCluster.nodes.map(({ client }) => action(client)));
  const redis = new Redis(hub.redisUrl);
  try {
    return await action(redis.on('error', () => {}));
  } finally {
    redis.disconnect();
  }
}
