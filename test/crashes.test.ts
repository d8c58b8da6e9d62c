import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { configMap, deployment, hubForTest, members, proxyForFile, uniqueName, withRedis } from './harness/index.ts';

const [member] = members;
const proxy = await proxyForFile(member);

const redisPid = (hub) =>
  withRedis(hub, async (redis) => Number(/process_id:(\d+)/.exec(await redis.info('server'))[1]));

test.each([
  ['the hub', false],
  ['the hub and its Redis', true],
])(
  'kill -9 of %s just after an acknowledged apply of 1,000 objects loses none',
  { timeout: 300_000 },
  async (_, redisToo) => {
    const hub = await hubForTest({ members: [member] });
    const ns = uniqueName();
    const objects = Array.from({ length: 1000 }, (_, index) =>
      configMap(ns, `settings-${index}`, { index: String(index) }),
    );
    const pid = await redisPid(hub);

    await hub.client.apply(objects, { app: ns, to: 'all' });
    hub.process.child.kill('SIGKILL');
    if (redisToo) process.kill(pid, 'SIGKILL');
    await hub.restart();

    await hub.settled(objects, 240_000);
    const arrived = await member.list(`/api/v1/namespaces/${ns}/configmaps`);
    expect(Object.fromEntries(arrived.map(({ metadata, data }) => [metadata.name, data]))).toEqual(
      Object.fromEntries(objects.map(({ metadata, data }) => [metadata.name, data])),
    );
  },
);

test('a restart keeps the Works and the kubeconfig, and writes nothing to a member', async () => {
  const hub = await hubForTest({ members: [proxy] });
  const ns = uniqueName();
  const objects = [deployment(ns, 'web'), configMap(ns, 'settings')];
  await hub.deploy(objects, { app: ns, to: 'all' });
  const state = async () => ({
    ids: await Promise.all(objects.map((object) => hub.workIdOf(object, 'member1'))),
    writes: proxy.requests
      .filter(({ method, url }) => method !== 'GET' && !url.includes('/serviceaccounts/'))
      .map(({ method, url }) => `${method} ${url}`),
    kubeconfig: readFileSync(join(hub.dataDir, 'admin.kubeconfig'), 'utf8'),
  });
  const before = await state();

  expect((await hub.process.stop()).code).toBe(0);
  await hub.restart();
  // Whatever the restart queued is ahead of this one.
  await hub.deploy([{ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'last', namespace: ns } }], {
    app: ns,
  });
  expect(await state()).toEqual(before);
});

describe('when Redis', () => {
  test('is killed, the hub starts it again and goes on', async () => {
    const hub = await hubForTest({ members: [member] });
    const ns = uniqueName();
    await hub.deploy([configMap(ns, 'before')], { app: ns, to: 'all' });
    process.kill(await redisPid(hub), 'SIGKILL');

    await expect.poll(() => hub.client.apply([configMap(ns, 'after')], { app: ns })).toBeDefined();
    await hub.settled([configMap(ns, 'before'), configMap(ns, 'after')]);
    expect(await member.list(`/api/v1/namespaces/${ns}/configmaps`)).toHaveLength(2);
  });

  test('is emptied, nothing is deleted, and the same files take the same objects back (F 5406)', async () => {
    const hub = await hubForTest({ members: [member] });
    const ns = uniqueName();
    const object = deployment(ns, 'web');
    await hub.deploy([object], { app: ns, to: 'all' });
    const { uid } = (await member.get(object)).metadata;

    await withRedis(hub, (redis) => redis.flushall());
    expect(await hub.client.status()).toMatchObject({ clusters: [], templates: [] });
    await hub.join(member);
    await hub.deploy([object], { app: ns, to: 'all' });
    expect((await member.get(object)).metadata).toMatchObject({
      uid,
      generation: 1,
      labels: { 'flotilla.dev/work-id': await hub.workIdOf(object, 'member1') },
    });
  });

  test('goes back to an older copy, nothing is deleted, and the same files converge once the fleet is resumed (F 5406)', async () => {
    const hub = await hubForTest({ members: [member] });
    const ns = uniqueName();
    await hub.deploy([configMap(ns, 'old', { value: '1' })], { app: ns, to: 'all' });
    const copy = await withRedis(hub, async (redis) =>
      Promise.all(
        (await redis.keys('*')).map(async (key) => [
          key,
          Math.max(await redis.pttl(key), 0),
          await redis.dumpBuffer(key),
        ]),
      ),
    );
    const objects = [configMap(ns, 'old', { value: '2' }), configMap(ns, 'new')];
    await hub.deploy(objects, { app: ns });
    const uids = async () =>
      (await member.list(`/api/v1/namespaces/${ns}/configmaps`)).map(({ metadata }) => metadata.uid);
    const before = await uids();

    await withRedis(hub, (redis) =>
      redis.multi([['flushall'], ...copy.filter(([, , dump]) => dump).map((entry) => ['restore', ...entry])]).exec(),
    );
    expect(await hub.api.get(objects[1])).toBeUndefined();
    await hub.client.apply([configMap(ns, 'old', { value: '3' }), objects[1]], { app: ns });
    expect((await hub.client.resume({ all: true })).lifted).toHaveLength(1);
    await hub.settled(objects);
    expect(await uids()).toEqual(before);
    expect((await member.get(objects[0])).data).toEqual({ value: '3' });
  });

  test('fails to read the Works, nothing is removed, and the log says why (A 18480)', async () => {
    const hub = await hubForTest({ members: [member] });
    const ns = uniqueName();
    const object = configMap(ns, 'settings');
    await hub.deploy([object], { app: ns, to: 'all' });
    const { uid } = (await member.get(object)).metadata;

    await withRedis(hub, async (redis) => {
      await redis.acl('SETUSER', 'default', '-hget', '-hgetall');
      await member.patch(object, { data: { key: 'edited' } });
      await expect.poll(() => hub.process.stderr).toMatch(/NOPERM|no permissions|can't run this command/);
      await redis.acl('SETUSER', 'default', '+hget', '+hgetall');
    });
    await expect.poll(() => member.get(object)).toMatchObject({ metadata: { uid }, data: object.data });
  });

  test('loses the jobs in a queue, their Works are applied all the same', async () => {
    const hub = await hubForTest({ members: [member], flags: ['--no-agents'] });
    const agent = await hub.startAgent();
    await hub.ready();
    const ns = uniqueName();
    agent.child.kill('SIGSTOP');
    await hub.client.apply([configMap(ns, 'settings')], { app: ns, to: 'all' });
    await withRedis(hub, async (redis) => {
      await expect.poll(() => redis.keys('*:queue:prioritized')).toHaveLength(1);
      await redis.del(await redis.keys('*:queue:*'));
    });

    agent.child.kill('SIGCONT');
    await hub.settled([configMap(ns, 'settings')]);
    expect(await member.get(configMap(ns, 'settings'))).toBeDefined();
  });
});
