import { refOf } from '@flotilla/core';
import { expect, test } from 'vitest';
import {
  clustersForTest,
  configMap,
  deployment,
  hubForFile,
  hubForTest,
  members,
  namespace,
  policy,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
} from './harness/index.ts';
import { errorOf } from './harness/programs.ts';

const [member, other] = members;
const hub = await hubForFile({ members: [member, other] });

const isIntact = async (cluster, object) => {
  const live = await cluster.get(object);
  return live !== undefined && live.metadata.deletionTimestamp === undefined;
};

test('deleting a template removes it from every member, with its Works and binding, and tells so in Events', async () => {
  const ns = uniqueName();
  const object = deployment(ns, 'web');
  await hub.deploy([object, policy(ns, 'p', [object])]);
  await hub.api.delete(object);
  await hub.settled([object]);

  for (const cluster of [member, other]) {
    expect(await cluster.get(object)).toBeUndefined();
    expect(await hub.workOf(object, cluster.name)).toBeUndefined();
  }
  expect(await hub.api.list(`/apis/work.karmada.io/v1alpha2/namespaces/${ns}/resourcebindings`)).toEqual([]);
  expect((await hub.eventsOf(object)).map(({ message }) => message).sort()).toEqual([
    'Applied to cluster member1',
    'Applied to cluster member2',
    'Removed from cluster member1',
    'Removed from cluster member2',
  ]);
});

test('a Work finishes when its object is already gone', async () => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  await hub.deploy([object], { app: ns, to: 'all' });
  await member.delete(object);
  await hub.remove([object]);
  expect(await hub.statusOf(object)).toBeUndefined();
});

test("a Namespace that holds someone else's object is left there, and reported", async () => {
  const ns = uniqueName();
  await hub.deploy([namespace(ns), configMap(ns, 'ours')], { app: ns, to: 'all' });
  await member.create(configMap(ns, 'theirs'));

  const { code, stderr } = await hub.run(['delete', '--app', ns, '--yes', '--wait']);
  expect(code).toBe(0);
  expect(stderr).toContain(`Namespace/${ns} on member1: Left`);
  expect(stderr).toContain(`ConfigMap/${ns}/theirs`);
  expect(await isIntact(member, namespace(ns))).toBe(true);
  expect(await member.get(configMap(ns, 'ours'))).toBeUndefined();
  expect(await isIntact(other, namespace(ns))).toBe(false);
  expect(await hub.eventsOf(namespace(ns))).toContainEqual(
    expect.objectContaining({ type: 'Warning', reason: 'Left' }),
  );
});

test("a Namespace that holds another of the hub's applications is left", async () => {
  const ns = uniqueName();
  await hub.deploy([namespace(ns)], { app: ns, to: 'all' });
  await hub.deploy([configMap(ns, 'tenant')], { app: `${ns}-tenant`, to: 'all' });
  await hub.remove([namespace(ns)]);
  expect(await isIntact(member, namespace(ns))).toBe(true);
});

test("a CRD that holds someone else's resource is left there, and reported", async () => {
  const ns = uniqueName();
  const group = `${ns}.example.com`;
  const objects = [widgetDefinition(group), widget(group, ns, 'ours')];
  await hub.deploy(objects, { app: ns, to: 'all' });
  const theirs = await member.create(widget(group, ns, 'theirs'));

  await hub.remove(objects);
  expect((await hub.statusOf(objects[0])).targets).toMatchObject([
    { cluster: 'member1', state: 'Left', message: expect.stringContaining(`Widget/${ns}/theirs`) },
  ]);
  expect(await member.get(theirs)).toEqual(theirs);
  expect(await other.get(objects[0])).toBeUndefined();
});

test('a protected object stays when its template is deleted or moved, and is taken back later', async () => {
  const ns = uniqueName();
  const object = withMetadata(configMap(ns, 'precious'), { annotations: { 'flotilla.dev/protect': 'true' } });
  await hub.deploy([object], { app: ns, to: 'all' });
  const { uid } = (await member.get(object)).metadata;

  await hub.deploy([object], { app: ns, to: 'name=member1' });
  await hub.remove([object]);
  expect([await isIntact(member, object), await isIntact(other, object)]).toEqual([true, true]);

  await hub.deploy([object], { app: ns, to: 'all' });
  expect((await member.get(object)).metadata.uid).toBe(uid);
});

test('a Work that is being deleted takes no update, and its successor waits and has a new ID', async () => {
  const ns = uniqueName();
  const first = withMetadata(configMap(ns, 'settings', { value: 'first' }), { finalizers: ['example.com/slow'] });
  await hub.deploy([first], { app: ns, to: 'name=member1' });
  const id = await hub.workIdOf(first, 'member1');
  await hub.api.delete(first);
  await hub.client.apply([configMap(ns, 'settings', { value: 'second' })], { app: ns, to: 'name=member1' });

  await expect
    .poll(async () => (await hub.statusOf(first)).targets[0].message)
    .toMatch(/still being removed.*example.com\/slow/);
  const dying = await hub.workOf(first, 'member1');
  expect(dying.metadata).toMatchObject({ uid: id, deletionTimestamp: expect.any(String) });
  expect(dying.spec.workload.manifests[0].data).toEqual({ value: 'first' });
  expect((await member.get(first)).data).toEqual({ value: 'first' });

  await member.patch(first, { metadata: { finalizers: null } });
  await hub.settled([first]);
  expect((await member.get(first)).data).toEqual({ value: 'second' });
  expect(await hub.workIdOf(first, 'member1')).not.toBe(id);
});

test('a removal lasts while a finalizer holds the object, and names that', async () => {
  const ns = uniqueName();
  const group = `${ns}.example.com`;
  const slow = (object) => withMetadata(object, { finalizers: ['example.com/slow'] });
  const objects = [slow(namespace(ns)), widgetDefinition(group), slow(configMap('default', ns))];
  await hub.deploy(objects, { app: ns, to: 'name=member1' });
  const theirs = slow(widget(group, 'default', 'theirs'));
  await member.create(theirs);
  await member.delete(theirs);

  await hub.client.delete({ objects: objects.map(refOf) });
  const messages = () => Promise.all(objects.map(async (object) => (await hub.statusOf(object)).targets[0].message));
  await expect
    .poll(messages)
    .toEqual([
      'The cluster is deleting it, and waits for example.com/slow',
      expect.stringContaining('Widget/default/theirs with the finalizer example.com/slow'),
      'The cluster is deleting it, and waits for example.com/slow',
    ]);
  for (const held of [objects[0], theirs, objects[2]]) await member.patch(held, { metadata: { finalizers: null } });
  await hub.settled(objects);
});

test("with the cluster's controllers running, a Job takes its pods along (K 969), and an application leaves whole and can come back", async () => {
  const [cluster] = await clustersForTest(['busy']);
  await cluster.local.startControllers([
    'namespace',
    'garbagecollector',
    'deployment',
    'replicaset',
    'job',
    'serviceaccount',
    'root-ca-cert-publisher',
    'endpoint',
    'endpointslice',
  ]);
  const own = await hubForTest({ members: [cluster] });
  const pod = { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'busybox' }] } };
  const job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'once', namespace: 'shop' },
    spec: { template: pod },
  };
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web', namespace: 'shop' },
    spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
  };
  const objects = [namespace('shop'), deployment('shop', 'web'), service, job];
  const pods = async () => (await cluster.list('/api/v1/namespaces/shop/pods')).length;
  await own.deploy(objects, { app: 'shop', to: 'all' });
  await expect.poll(pods).toBe(2);

  await own.remove([job]);
  await expect.poll(pods).toBe(1);

  const { uid } = (await cluster.get(namespace('shop'))).metadata;
  // A pod of the Deployment is not the hub's, goes with its owner, and keeps the Namespace terminating.
  const [running] = await cluster.list('/api/v1/namespaces/shop/pods');
  const child = `/api/v1/namespaces/shop/pods/${running.metadata.name}`;
  await cluster.patch(child, { metadata: { finalizers: ['example.com/slow'] } });
  expect(await errorOf(own.run(['delete', '--app', 'shop', '--yes', '--wait', '--timeout', '6s']))).toMatch(
    /Timed out[^]*Namespace\/shop on busy: .*waits for Pod\/shop\/web-\S+ with the finalizer example.com\/slow/,
  );
  await cluster.patch(child, { metadata: { finalizers: null } });
  await own.settled(objects);
  await own.deploy(objects, { app: 'shop', to: 'all' });
  expect((await cluster.get(namespace('shop'))).metadata.uid).not.toBe(uid);
  await expect.poll(pods).toBe(2);
});
