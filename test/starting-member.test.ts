import { expect, onTestFinished, test } from 'vitest';
import {
  applyPolicyFor,
  configMap,
  deployment,
  hubForFile,
  members,
  namespace,
  proxyForFile,
  uniqueName,
  widget,
  widgetDefinition,
} from './harness/index.ts';

// A real API server gives these answers for some milliseconds of its start, too briefly to be met on cue.
const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });

const noRight = 'configmaps is forbidden: User "system:serviceaccount:a:b" cannot patch resource "configmaps"';
const targetOf = async (object) => (await hub.statusOf(object)).targets[0];
const failuresOf = async (object) => (await hub.eventsOf(object)).filter(({ reason }) => reason === 'Failed');

function intercept(...rule) {
  const end = proxy.intercept(...rule);
  onTestFinished(end);
  return end;
}

/** Makes the member not ready, with these faults besides. Gives the function that ends it all. */
function starting(readiness, ...rules) {
  const ends = [...rules, ['GET', '/readyz', ({ refuse }) => refuse(...readiness)]].map((rule) => intercept(...rule));
  return () => ends.forEach((end) => end());
}

/** Waits for three more readiness checks, by when an agent that did not wait for the member would have acted. */
async function askedAgainAndAgain() {
  const checks = () => proxy.requests.filter(({ url }) => url === '/readyz').length;
  const before = checks();
  await expect.poll(checks).toBeGreaterThanOrEqual(before + 3);
}

function startingWithout(group) {
  const withoutGroup = (list) => (list.items = list.items.filter(({ metadata }) => metadata.name !== group));
  return starting(
    [500, '[-]poststarthook/crd-informer-synced failed'],
    ['GET', /^\/apis$/, ({ alter }) => alter(withoutGroup)],
  );
}

test.each([
  ['refuses /readyz too', [403, 'forbidden: User "system:serviceaccount:a:b" cannot get path "/readyz"']],
  ['fails /readyz', [500, '[-]informer-sync failed']],
])('a member (simulated) that has not loaded its roles, and %s, fails no Work', async (_, readiness) => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  await hub.deploy([object], { app: ns, to: 'all' });
  let tries = 0;
  const finish = starting(readiness, ['PATCH', `${ns}/configmaps`, ({ refuse }) => (tries++, refuse(403, noRight))]);

  await hub.client.apply([configMap(ns, 'settings', { key: 'new' })], { app: ns });
  await expect.poll(() => tries).toBeGreaterThanOrEqual(3);
  finish();
  await hub.settled([object]);
  expect((await member.get(object)).data).toEqual({ key: 'new' });
  expect(await failuresOf(object)).toEqual([]);
});

test.each([
  ['its authorizer', noRight],
  ['its admission', 'configmaps "settings" is forbidden: not yet ready to handle request'],
])('a member (simulated) that is ready just after %s refused a write fails no Work', async (_, message) => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  const held = proxy.hold('PATCH', `${ns}/configmaps`);
  await hub.client.apply([object], { app: ns, to: 'all' });
  (await held).refuse(403, message);

  await hub.settled([object]);
  expect(await failuresOf(object)).toEqual([]);
});

test('a Namespace is not taken for empty while a member (simulated) has not loaded its custom kinds', async () => {
  const ns = uniqueName();
  const group = `${ns}.example.com`;
  await hub.deploy([namespace(ns)], { app: ns, to: 'all' });
  await member.create(widgetDefinition(group));
  await expect.poll(() => member.create(widget(group, ns, 'theirs'))).toBeDefined();
  const finish = startingWithout(group);

  await hub.client.delete({ app: ns });
  await askedAgainAndAgain();
  finish();
  await hub.settled([namespace(ns)]);
  expect((await member.get(namespace(ns))).metadata.deletionTimestamp).toBeUndefined();
  expect(await targetOf(namespace(ns))).toMatchObject({ state: 'Left', message: expect.stringContaining('theirs') });
});

test('a custom resource is not taken for gone while a member (simulated) has not loaded its kind', async () => {
  const ns = uniqueName();
  const group = `${ns}.example.com`;
  const object = widget(group, ns, 'ours');
  await hub.deploy([widgetDefinition(group)], { app: `${ns}-kind`, to: 'all' });
  await hub.deploy([object], { app: ns, to: 'all' });
  const finish = startingWithout(group);
  await hub.restart();

  await hub.client.delete({ app: ns });
  await askedAgainAndAgain();
  finish();
  await expect.poll(() => member.get(object)).toBeUndefined();
});

test('a kind is not taken to have no schema while a member (simulated) has not loaded its OpenAPI', async () => {
  const ns = uniqueName();
  const object = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: ns, name: 'runner' } };
  await hub.deploy([configMap(ns, 'settings')], { app: ns, to: 'all' });
  const finish = starting(
    [500, '[-]poststarthook/apiservice-openapiv3-controller failed'],
    ['GET', /^\/openapi\/v3$/, ({ alter }) => alter(({ paths }) => delete paths['api/v1'])],
  );

  await hub.client.apply([object], { app: ns, to: 'all' });
  await askedAgainAndAgain();
  expect(await member.get(object)).toBeUndefined();
  finish();
  await hub.settled([object]);
  expect(await member.get(object)).toBeDefined();
});

test('a Namespace is not taken for empty when a member (simulated) restarts just after it said that it was ready', async () => {
  const ns = uniqueName();
  const group = `${ns}.example.com`;
  await hub.deploy([namespace(ns)], { app: ns, to: 'all' });
  await member.create(widgetDefinition(group));
  await expect.poll(() => member.create(widget(group, ns, 'theirs'))).toBeDefined();
  const held = proxy.hold('GET', /^\/api$/);
  await hub.client.delete({ app: ns });
  const discovery = await held;

  const finish = startingWithout(group);
  await discovery.forward();
  await askedAgainAndAgain();
  finish();
  await hub.settled([namespace(ns)]);
  expect((await member.get(namespace(ns))).metadata.deletionTimestamp).toBeUndefined();
});

test.each([
  ['is not in the index', /^\/openapi\/v3$/, ({ alter }) => alter(({ paths }) => delete paths['apis/apps/v1'])],
  ['is not found', '/openapi/v3/apis/apps/v1', ({ refuse }) => refuse(404, 'Not found')],
  ['has moved', '/openapi/v3/apis/apps/v1', ({ refuse }) => refuse(301, 'Moved')],
])("another writer's list item stays while the schema of a ready member (simulated) %s", async (_, path, handle) => {
  const ns = uniqueName();
  const object = deployment(ns, 'web');
  const containers = async () => (await member.get(object)).spec.template.spec.containers;
  await hub.deploy([object, applyPolicyFor(ns, [object], { strategy: 'MergePatch' })], { app: ns, to: 'all' });
  const theirs = [...(await containers()), { name: 'sidecar', image: 'sidecar:1' }];
  await member.patch(object, { spec: { template: { spec: { containers: theirs } } } });
  const before = await containers();

  const finish = intercept('GET', path, handle);
  await hub.restart();
  await expect
    .poll(() => targetOf(object))
    .toMatchObject({ state: 'Retrying', message: expect.stringContaining('no schema for Deployment') });
  finish();
  await hub.settled([object]);
  expect(await containers()).toEqual(before);
  expect(await failuresOf(object)).toEqual([]);
});

test('a member (simulated) that is not ready cannot join, and the error says why', async () => {
  starting([500, '[-]etcd failed']);

  await expect(hub.join(proxy)).rejects.toThrow('is not ready: /readyz answers with HTTP 500');
});
