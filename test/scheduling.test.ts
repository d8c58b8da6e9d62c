import { expect, test } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  hubForTest,
  members,
  on,
  policy,
  proxyForFile,
  secret,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
  withRedis,
} from './harness/index.ts';

const [member1, member2, member3] = members;
const proxy = await proxyForFile(member1);
const hub = await hubForFile({ members: [proxy, member2, member3] });

const holders = async (object) =>
  (await Promise.all(members.map(async (member) => ((await member.get(object)) ? member.name : [])))).flat();

test("one binding and one Work for each cluster, and the member object records the Work's ID and the template's UID", async () => {
  const ns = uniqueName();
  const object = deployment(ns, 'web');
  await hub.deploy([object, policy(ns, 'p', [object], on('member1', 'member3'))]);
  const { uid } = (await hub.api.get(object)).metadata;

  expect(await holders(object)).toEqual(['member1', 'member3']);
  expect(await hub.api.list(`/apis/work.karmada.io/v1alpha2/namespaces/${ns}/resourcebindings`)).toMatchObject([
    {
      metadata: { name: 'web-deployment' },
      spec: { resource: { uid }, clusters: [{ name: 'member1' }, { name: 'member3' }] },
    },
  ]);
  const ids = [await hub.workIdOf(object, 'member1'), await hub.workIdOf(object, 'member3')];
  expect(new Set(ids).size).toBe(2);
  expect((await member3.get(object)).metadata.labels).toMatchObject({
    'flotilla.dev/work-id': ids[1],
    'flotilla.dev/template-uid': uid,
  });
});

test('a change costs one write and no read on each member, and keeps the Work; no change queues nothing', async () => {
  const ns = uniqueName();
  await hub.deploy([configMap(ns, 'settings', { value: '1' })], { app: ns, to: 'all' });
  const changed = configMap(ns, 'settings', { value: '2' });
  const id = await hub.workIdOf(changed, 'member1');
  const before = proxy.requests.length;

  await hub.deploy([changed], { app: ns });
  const requests = proxy.requests
    .slice(before)
    .filter(({ url }) => url.includes('/configmaps') && !url.includes('watch=true'));
  expect(requests.map(({ method, url }) => `${method} ${url.split('?')[0]}`)).toEqual([
    `PATCH /api/v1/namespaces/${ns}/configmaps/settings`,
  ]);
  expect(await hub.workIdOf(changed, 'member1')).toBe(id);
  expect((await hub.eventsOf(changed)).map(({ count }) => count)).toEqual([2, 2, 2]);

  const lastDispatches = () => withRedis(hub, async (redis) => redis.mget((await redis.keys('*}:dispatch')).sort()));
  const [dispatches, work] = [await lastDispatches(), await hub.workOf(changed, 'member1')];
  expect(dispatches).toHaveLength(3);
  await hub.deploy([withMetadata(changed, { ownerReferences: [] })], { app: ns });
  expect([await lastDispatches(), await hub.workOf(changed, 'member1')]).toEqual([dispatches, work]);
});

test('objects whose names could be confused are independent', async () => {
  const ns = uniqueName();
  const groups = [`a.${ns}.example.com`, `b.${ns}.example.com`];
  const role = (name) => ({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name } });
  const doomed = [
    role(`${ns}:b`),
    widget(groups[0], ns, 'one'),
    configMap(ns, 'a-b'),
    configMap(ns, 'x'.repeat(252) + 'a'),
  ];
  const spared = [
    role(`${ns}.b`),
    role(`${ns}-b`),
    role(`${ns} B?#`),
    widget(groups[1], ns, 'one'),
    configMap(`${ns}-a`, 'b'),
    configMap(ns, 'x'.repeat(252) + 'b'),
  ];
  await hub.deploy([...groups.map((group) => widgetDefinition(group)), ...doomed, ...spared], {
    app: ns,
    to: 'name=member1',
  });

  const bindings = await hub.api.list(`/apis/work.karmada.io/v1alpha2/namespaces/${ns}/resourcebindings`);
  expect(new Set(bindings.map(({ metadata }) => metadata.name)).size).toBe(5);
  await hub.remove(doomed);
  for (const object of doomed) expect(await holders(object)).toEqual([]);
  for (const object of spared) expect(await holders(object)).toEqual(['member1']);
});

test('editing a placement moves the object; one that fits no cluster removes nothing and says why (A 18480)', async () => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  await hub.deploy([object, policy(ns, 'p', [object], on('member1'))]);
  await hub.deploy([policy(ns, 'p', [object], on('member2'))]);
  expect(await holders(object)).toEqual(['member2']);

  await hub.deploy([policy(ns, 'p', [object], on('membre2'))]);
  expect(await hub.statusOf(object)).toMatchObject({
    placement: 'NoCluster',
    message: expect.stringContaining('fits no cluster'),
  });
  expect(await holders(object)).toEqual(['member2']);
});

test('deleting a policy leaves its objects as they are; deleting their templates still removes them', async () => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings', { value: 'placed' });
  await hub.deploy([object, policy(ns, 'p', [object], on('member1'))]);
  await hub.api.delete(policy(ns, 'p', []));
  await hub.deploy([configMap(ns, 'settings', { value: 'orphaned' })]);

  expect((await hub.statusOf(object)).placement).toBe('Orphaned');
  expect((await member1.get(object)).data).toEqual({ value: 'placed' });
  await hub.remove([object]);
  expect(await holders(object)).toEqual([]);
});

test('--wait fails for a change to an orphan, which no cluster gets', async () => {
  const ns = uniqueName();
  const [kept, dropped] = [configMap(ns, 'kept'), configMap(ns, 'dropped')];
  await hub.deploy([kept, dropped, policy(ns, 'p', [kept, dropped], on('member1'))]);
  const { code, stderr } = await hub.runApply(
    [kept, { ...dropped, data: {} }, policy(ns, 'p', [kept], on('member1'))],
    '--wait',
  );
  expect([code, stderr]).toEqual([1, expect.stringContaining(`No policy selects ConfigMap/${ns}/dropped any more`)]);
});

test('deleting by name refuses an object that applications share', async () => {
  const ns = uniqueName();
  const shared = configMap(ns, 'shared');
  for (const app of ['a', 'b']) await hub.deploy([shared], { app: `${ns}-${app}`, to: 'name=member1' });
  await expect(hub.remove([shared])).rejects.toThrow(`${ns}-a, ${ns}-b`);
  expect((await hub.api.call('DELETE', shared)).status).toBe(409);
  expect(await holders(shared)).toEqual(['member1']);
});

test('a cluster that joins, or is relabelled, gets what it should have', async () => {
  const own = await hubForTest();
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  await own.client.apply([object], { app: ns, to: 'env=prod' });
  await own.join(member1, { env: 'prod' });
  await own.join(member2, { env: 'staging' });
  await own.settled([object]);
  expect(await holders(object)).toEqual(['member1']);

  const relabel = (name, env) =>
    own.api.patch(`/apis/cluster.karmada.io/v1alpha1/clusters/${name}`, { metadata: { labels: { env } } });
  await relabel('member2', 'prod');
  await relabel('member1', 'staging');
  await expect.poll(() => own.statesOf(object)).toMatchObject({ member1: 'Held' });
  await own.client.confirmHolds({ all: true });
  await own.settled([object]);
  expect(await holders(object)).toEqual(['member2']);
});

test('what belongs to the cluster that a manifest was read from does not reach another', async () => {
  const ns = uniqueName();
  const pod = { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'busybox' }] } };
  const job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'once', namespace: ns },
    spec: { template: pod },
  };
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web', namespace: ns },
    spec: { ports: [{ port: 80 }] },
  };
  await hub.deploy([job, service], { app: ns, to: 'name=member1' });
  const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: 'gone' };
  const exported = [await member1.get(job), withMetadata(await member1.get(service), { ownerReferences: [owner] })];
  const { clusterIP } = exported[1].spec;

  // With its address taken on the other member, the Service arrives only if that member allocates its own.
  const other = await hubForTest({ members: [member2] });
  await other.deploy([{ ...withMetadata(service, { name: 'pinned' }), spec: { ...service.spec, clusterIP } }], {
    app: `${ns}-pin`,
    to: 'all',
  });
  await other.deploy(exported, { app: ns, to: 'all' });

  expect((await member2.get(withMetadata(service, { name: 'pinned' }))).spec.clusterIP).toBe(clusterIP);
  expect((await member2.get(service)).metadata.ownerReferences).toBeUndefined();
  const arrived = await member2.get(job);
  expect(Object.values(arrived.spec.selector.matchLabels)).toEqual([arrived.metadata.uid]);
});

test("a key that is dropped from a Secret's stringData leaves the member", async () => {
  const ns = uniqueName();
  await hub.deploy([secret(ns, 'login', { user: 'é', old: 'x' })], { app: ns, to: 'name=member1' });
  await hub.deploy([secret(ns, 'login', { user: 'é' })], { app: ns });
  expect((await member1.get(secret(ns, 'login'))).data).toEqual({ user: Buffer.from('é').toString('base64') });
});
