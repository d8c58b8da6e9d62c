import { Queue } from 'bullmq';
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

/** Opens a cluster's queue as the manual says to, for BullMQ's own tools. */
export async function withQueue(hub, { name }, action) {
  await withRedis(hub, async (connection) => {
    const [config] = await connection.keys(`flotilla:{${name}.*}:config`);
    if (!config) return;
    const queue = new Queue('queue', { connection, prefix: config.slice(0, -':config'.length) });
    await action(queue).finally(() => queue.close());
  });
}
