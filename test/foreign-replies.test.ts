import { describe, expect, onTestFinished, test } from 'vitest';
import {
  configMap,
  hubForFile,
  members,
  namespace,
  proxyForFile,
  uniqueName,
  widget,
  widgetDefinition,
} from './harness/index.ts';

// Simulated: the proxy answers in the member's place, as a sign-in page or a load balancer would.
const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });

const page = '<html><body>Sign in</body></html>';
const targetOf = async (object) => (await hub.statusOf(object)).targets[0];
const clusterStatus = async () => (await hub.client.status({})).clusters[0];

/** Gives the function that ends it. */
function intercept(methods, path, handle) {
  const ends = methods.map((method) => proxy.intercept(method, path, handle));
  const end = () => ends.forEach((one) => one());
  onTestFinished(end);
  return end;
}

test('a member whose proxy answers 200 with a page is not ready, and its writes and deletes are made afterwards', async () => {
  const ns = uniqueName();
  const [changed, deleted] = [configMap(ns, 'changed'), configMap(ns, 'deleted')];
  await hub.deploy([changed, deleted], { app: ns, to: 'all' });
  const end = intercept(['GET', 'PATCH', 'DELETE'], '/', ({ reply }) => reply(200, page));

  await hub.client.apply([configMap(ns, 'changed', { key: 'new' })], { app: ns, prune: true });
  await expect.poll(clusterStatus).toMatchObject({ ready: 'False', message: expect.stringContaining('an HTML page') });
  end();
  await hub.settled([changed, deleted]);
  expect((await member.get(changed)).data).toEqual({ key: 'new' });
  expect(await member.get(deleted)).toBeUndefined();
});

test.for([
  ['200 with other JSON', 200, '{"status":"ok"}'],
  ['200 with no body', 200, ''],
  ['a redirect', 302, ''],
  ['its own 403', 403, page],
  ['its own 404', 404, '404 page not found'],
  ['its own 409', 409, page],
])('a write and a delete that a proxy answers with %s are retried', async ([, code, text]) => {
  const ns = uniqueName();
  const [created, deleted] = [configMap(ns, 'created'), configMap(ns, 'deleted')];
  await hub.deploy([deleted], { app: `${ns}-old`, to: 'all' });
  const end = intercept(['GET', 'PATCH', 'DELETE'], `${ns}/configmaps/`, ({ reply }) => reply(code, text));

  await hub.client.apply([created], { app: ns, to: 'all' });
  await hub.client.delete({ app: `${ns}-old` });
  const retrying = { message: expect.stringContaining('not as a Kubernetes API server does') };
  await expect.poll(() => targetOf(created)).toMatchObject({ ...retrying, state: 'Retrying' });
  await expect.poll(() => targetOf(deleted)).toMatchObject(retrying);
  end();
  await hub.settled([created, deleted]);
  expect([await member.get(created), await member.get(deleted)]).toMatchObject([created, undefined]);
});

test('drift is repaired while a proxy answers each watch with an empty body', async () => {
  const ns = uniqueName();
  const object = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: ns, name: 'runner' } };
  intercept(['GET'], /serviceaccounts\?.*watch=true/, ({ reply }) => reply(200, ''));
  await hub.deploy([object], { app: ns, to: 'all' });

  await member.delete(object);
  await expect.poll(() => member.get(object)).toBeDefined();
});

describe('while a starting server answers for discovery, and a ready one for /readyz', () => {
  /** A kind with one object in a namespace, and a way to leave its group out of discovery. */
  async function customKind() {
    const ns = uniqueName();
    const group = `${ns}.example.com`;
    await hub.deploy([namespace(ns)], { app: ns, to: 'all' });
    await member.create(widgetDefinition(group));
    await expect.poll(() => member.get(`/apis/${group}/v1`)).toBeDefined();
    const without = (list) => (list.items = list.items.filter(({ metadata }) => metadata.name !== group));
    const hide = () => intercept(['GET'], /^\/apis$/, ({ alter }) => alter(without));
    return { ns, object: widget(group, ns, 'one'), hide };
  }
  const denyDefinitions = () =>
    intercept(['GET'], '/customresourcedefinitions', ({ refuse }) =>
      refuse(403, 'User "narrow" cannot list resource "customresourcedefinitions"'),
    );

  test('a Namespace is not taken for empty', async () => {
    const { ns, object, hide } = await customKind();
    hide();
    await member.create(object);

    await hub.remove([namespace(ns)]);
    expect(await targetOf(namespace(ns))).toMatchObject({ state: 'Left', message: expect.stringContaining('Widget') });
  });

  test('a Namespace is not taken for empty by an account that may not list CRDs', async () => {
    const { ns, object, hide } = await customKind();
    hide();
    denyDefinitions();
    await member.create(object);

    await hub.client.delete({ app: ns });
    await expect.poll(async () => (await targetOf(namespace(ns))).message).toContain('customresourcedefinitions');
    expect((await member.get(namespace(ns))).metadata.deletionTimestamp).toBeUndefined();
  });

  test('a custom resource is not taken for gone, whether or not the account may list CRDs', async () => {
    const { ns, object, hide } = await customKind();
    await hub.deploy([object], { app: `${ns}-widget`, to: 'all' });
    hide();
    const allow = denyDefinitions();
    await hub.restart();

    await hub.client.delete({ app: `${ns}-widget` });
    await expect.poll(async () => (await targetOf(object))?.message).toContain('unavailable');
    allow();
    await hub.settled([object]);
    expect(await member.get(object)).toBeUndefined();
  });
});
