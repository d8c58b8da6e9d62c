import { hubKinds } from '@flotilla/core';
import { expect, test, vi } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  members,
  namespace,
  on,
  policy,
  proxyForFile,
  secret,
  uniqueName,
  widget,
  widgetDefinition,
} from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';

const [first, second, third] = members;
const [hub, proxy] = await Promise.all([hubForFile(), proxyForFile(first)]);
const rbac = 'rbac.authorization.k8s.io';

const runJoin = (name, { kubeconfig }, ...flags) =>
  hub.run(['join', name, '--cluster-kubeconfig', kubeconfig, ...flags]);
const placed = (cluster, objects) => [...objects, policy(undefined, uniqueName(), objects, on(cluster))];
const targetOf = async (object) => (await hub.statusOf(object))?.targets[0];
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 200 });
const failsWith = (object, words) =>
  eventually(async () =>
    expect(await targetOf(object)).toMatchObject({ state: 'Failed', message: expect.stringContaining(words) }),
  );
const readyOf = async (name) => (await hub.client.get(hubKinds.cluster, { name })).status.conditions[0].status;

async function may(member, account, resourceAttributes) {
  const spec = { user: `system:serviceaccount:${account}`, resourceAttributes };
  const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec };
  return (await member.must('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review)).status.allowed;
}

/** The accounts, bindings and tokens of this hub's. */
async function footprintOn(member) {
  const named = `fieldSelector=metadata.name=flotilla-${hub.name}`;
  const lists = await Promise.all(
    [
      `/api/v1/serviceaccounts?${named}`,
      `/apis/${rbac}/v1/rolebindings?${named}`,
      `/apis/${rbac}/v1/clusterrolebindings?${named}`,
      `/api/v1/secrets?labelSelector=flotilla.dev/token-of=${hub.name}`,
    ].map((path) => member.list(path)),
  );
  return lists.flat().map(({ metadata }) => metadata.namespace ?? 'cluster');
}

test.concurrent('--namespace confines rights, writes and watches, and all else goes on within them', async () => {
  const [shop, blog, other] = [uniqueName(), uniqueName(), uniqueName()];
  const group = `${uniqueName()}.example.com`;
  await first.create(widgetDefinition(group));
  await hub.join({ ...first, name: 'confined' });
  const printed = await outputOf(runJoin('confined', proxy, '--namespace', shop, '--namespace', blog));
  expect(printed).toContain(`anything in ${shop}, ${blog}, and nothing elsewhere`);
  expect((await footprintOn(first)).filter((place) => place !== shop)).toEqual([blog]);
  const account = `${shop}:flotilla-${hub.name}`;
  expect(await may(first, account, { verb: 'get', resource: 'secrets', namespace: 'kube-system' })).toBe(false);

  const inside = [configMap(shop, 'settings'), deployment(blog, 'web'), widget(group, shop, 'one', { size: 1 })];
  const outside = [configMap(other, 'settings'), namespace(other)];
  await eventually(() => expect(proxy.requests.map(({ url }) => url)).toContain('/readyz'));
  proxy.requests.length = 0;
  await hub.client.apply(placed('confined', [...inside, ...outside]));
  await hub.settled(inside);
  await failsWith(outside[0], `ConfigMap/${other}/settings is in the namespace ${other}`);
  await failsWith(outside[1], `Namespace/${other} is cluster-scoped`);

  await first.patch(inside[0], { data: { key: 'edited' } });
  await eventually(async () => expect((await first.get(inside[0])).data).toEqual({ key: 'value' }));
  const plan = await hub.client.plan([configMap(shop, 'settings', { key: 'next' }), configMap(other, 'settings', {})]);
  expect(JSON.stringify(plan)).toMatch(/"result":"passed"/);
  expect(JSON.stringify(plan)).toMatch(/"reason":"OutsideNamespaces"/);
  expect(await hub.client.rotateCredential('confined')).not.toHaveProperty('notRevoked');

  await hub.remove([inside[0], ...outside]);
  expect(await first.get(inside[0])).toBeUndefined();
  expect(await hub.client.unjoin('confined', { purge: true })).toMatchObject({ removed: 2, left: [] });
  expect(await footprintOn(first)).toEqual([]);

  const urls = proxy.requests.map(({ url }) => url);
  expect(urls.filter((url) => url.includes(other))).toEqual([]);
  const watches = urls.filter((url) => url.includes('watch=true'));
  expect(watches).not.toEqual([]);
  expect(watches.filter((url) => !new RegExp(`/namespaces/(${shop}|${blog})/`).test(url))).toEqual([]);
});

test.concurrent('what --print-rbac prints can be applied and joined with, and outlasts the unjoin', async () => {
  const shop = uniqueName();
  const flags = ['--namespace', shop, '--service-account', 'deployer'];
  const yaml = await outputOf(hub.run(['join', '--print-rbac', ...flags]));
  expect(await errorOf(runJoin('printed', second, ...flags))).toContain(`no service account deployer in ${shop} or`);
  expect(await second.get(namespace(shop))).toBeUndefined();

  await outputOf(kubectl(second, ['apply', '-f', '-'], { stdin: yaml }));
  expect(await outputOf(runJoin('printed', second, ...flags))).toContain('No binding was made');
  const object = configMap(shop, 'settings');
  await hub.client.apply(placed('printed', [object]));
  await hub.settled([object]);

  expect(await hub.client.unjoin('printed')).toMatchObject({ kept: 1, stillMarked: 0, left: [] });
  expect(await footprintOn(second)).toEqual([]);
  expect(await second.get(`/api/v1/namespaces/${shop}/serviceaccounts/deployer`)).toBeDefined();
  expect(await second.list(`/apis/${rbac}/v1/namespaces/${shop}/rolebindings`)).toHaveLength(1);
});

test.concurrent('a missing right fails only the Works that need it, naming verb and resource', async () => {
  const ns = uniqueName();
  const reading = ['get', 'list', 'watch'];
  const writing = ['create', 'patch', 'delete'];
  const role = {
    apiVersion: `${rbac}/v1`,
    kind: 'ClusterRole',
    metadata: { name: ns },
    rules: [
      { apiGroups: ['', 'apps'], resources: ['configmaps', 'deployments'], verbs: [...reading, ...writing] },
      { apiGroups: [''], resources: ['serviceaccounts'], verbs: reading },
      { apiGroups: [''], resources: ['limitranges'], verbs: ['get', 'list', ...writing] },
    ],
  };
  await third.create(namespace(ns));
  await third.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: ns, name: 'narrow' } });
  await third.create(role);
  await third.create({
    apiVersion: `${rbac}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: ns },
    roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: ns },
    subjects: [{ kind: 'ServiceAccount', namespace: ns, name: 'narrow' }],
  });
  await outputOf(runJoin('narrow', third, '--service-account', `${ns}/narrow`));

  const bare = (kind) => ({ apiVersion: 'v1', kind, metadata: { namespace: ns, name: 'one' } });
  const allowed = [configMap(ns, 'settings'), deployment(ns, 'web', { replicas: 1 })];
  const [unlisted, unwatched, unwritten] = [secret(ns, 'one', { a: 'b' }), bare('LimitRange'), bare('ServiceAccount')];
  await hub.client.apply(placed('narrow', [...allowed, unlisted, unwatched, unwritten]));
  await hub.settled(allowed);
  await failsWith(unlisted, 'cannot list resource "secrets"');
  await failsWith(unwatched, 'cannot watch resource "limitranges"');
  await failsWith(unwritten, 'cannot patch resource "serviceaccounts"');
  await expect(hub.client.rotateCredential('narrow')).rejects.toThrow('cannot create resource "secrets"');
  expect(await readyOf('narrow')).toBe('True');

  await hub.deploy([deployment(ns, 'web', { replicas: 2 })]);
  await hub.remove([unlisted]);
  await third.patch(role, { rules: [{ ...role.rules[0], resources: ['*'] }] });
  await eventually(async () => {
    await hub.client.retry({ cluster: 'narrow' });
    await hub.settled([unwatched], 1000);
  });
  expect(await hub.client.unjoin('narrow')).toMatchObject({ stillMarked: 0, left: [] });
});
