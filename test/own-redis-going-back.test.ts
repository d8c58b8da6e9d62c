import { cpSync, readdirSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  configMap,
  hubForFile,
  members,
  namespace,
  proxyForFile,
  scratchFolder,
  uniqueName,
  withMetadata,
  withRedis,
} from './harness/index.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });

// The tests tell one story, and run in order.
const ns = uniqueName();
const settings = (value) => configMap(ns, 'settings', { value });
await hub.deploy([namespace(ns), settings('1')], { app: ns, to: 'all' });

const suspensions = async () => (await hub.client.status()).suspensions ?? [];
const pause = [{ scope: 'all', reason: expect.stringContaining('Redis went back in time') }];
const valueOnMember = async () => (await member.get(settings(''))).data.value;
const writes = () => proxy.requests.flatMap(({ method, url }) => (method !== 'GET' && url.includes(ns) ? url : []));
const ownRedisTest = test.skipIf(hub.redisCluster);

ownRedisTest('a lost dispatch does not bring an older Work back while the next one is parked', async () => {
  const older = await withRedis(hub, async (redis) => {
    const keys = [...(await redis.keys('*}:works')), ...(await redis.keys('*}:generations'))];
    return Promise.all(keys.map(async (key) => ['restore', key, 0, await redis.dumpBuffer(key), 'REPLACE']));
  });
  await hub.deploy([settings('2')], { app: ns });

  // The ConfigMap is parked for as long as the change of its Namespace gets no answer.
  const unanswered = [];
  const answerAgain = proxy.intercept('PATCH', `/namespaces/${ns}?`, (exchange) => unanswered.push(exchange));
  const objects = [withMetadata(namespace(ns), { labels: { changed: 'yes' } }), settings('3')];
  await hub.client.apply(objects, { app: ns });
  await expect.poll(() => unanswered).toHaveLength(1);
  await hub.process.stop('SIGKILL');
  await withRedis(hub, (redis) => redis.multi(older).exec());
  await hub.restart();
  await expect.poll(() => unanswered).toHaveLength(2);
  await hub.deploy([configMap(uniqueName(), 'meanwhile')], { app: 'meanwhile', to: 'all' });
  expect(await valueOnMember()).toBe('2');

  answerAgain();
  await unanswered[1].forward();
  await hub.settled(objects);
  expect([await valueOnMember(), await suspensions()]).toEqual(['3', []]);
});

ownRedisTest('an append-only file that is cut while the hub is down pauses the fleet, with no write', async () => {
  const folder = join(hub.dataDir, 'redis', 'appendonlydir');
  const [file] = readdirSync(folder).flatMap((name) => (name.includes('.incr.') ? join(folder, name) : []));
  const { size } = statSync(file);
  await hub.deploy([settings('4')], { app: ns });
  await hub.process.stop();
  const before = writes().length;
  truncateSync(file, size + 10);
  await hub.restart();
  expect(await suspensions()).toMatchObject(pause);
  await expect.poll(() => hub.statesOf(settings(''))).toEqual({ [member.name]: 'Waiting' });
  expect(writes().slice(before)).toEqual([]);

  await hub.client.apply([settings('4')], { app: ns });
  await hub.client.resume({ all: true });
  await hub.settled([namespace(ns), settings('4')]);
  expect(writes().slice(before).join()).not.toContain(`/namespaces/${ns}?`);
});

ownRedisTest('a whole data folder that goes back is noticed by an object that was created since', async () => {
  const copy = scratchFolder();
  await hub.process.stop();
  cpSync(hub.dataDir, copy, { recursive: true });
  await hub.restart();
  await hub.deploy([configMap(ns, 'created')], { app: ns });
  await hub.process.stop();
  rmSync(hub.dataDir, { recursive: true });
  cpSync(copy, hub.dataDir, { recursive: true });
  await hub.restart();
  await expect.poll(suspensions).toMatchObject(pause);
  expect(await member.get(configMap(ns, 'created'))).toBeDefined();
});
