import { join } from 'node:path';
import { JoiningCluster } from '@flotilla/agent';
import { hubKinds } from '@flotilla/core';
import { findPrograms } from '@flotilla/sandbox';
import { expect, onTestFinished, test } from 'vitest';
import { configMap, hubForFile, members, namespace, proxyForFile, scratchFolder, start } from './harness/index.ts';
import { uniqueName, widget, widgetDefinition, withRedis } from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';
import { joinPull, podOn, startAgentWith, startPullAgent } from './harness/pulling.ts';

const [member, other] = members;
const name = uniqueName('hub');
const [hub, namesake, managed] = await Promise.all([hubForFile({ name }), hubForFile({ name }), proxyForFile(member)]);
const account = `flotilla-${name}`;
const eu = { ...managed, name: 'eu' };

const becomesReady = (of) =>
  expect
    .poll(async () => (await of.client.get(hubKinds.cluster, { name: 'eu' })).status.conditions[0].status)
    .toBe('True');

/** The namespaces in which hubs of this name have something of each kind. */
async function footprint() {
  const named = `fieldSelector=metadata.name=${account}`;
  const where = async (path) => (await member.list(path)).map(({ metadata }) => metadata.namespace ?? 'cluster');
  return {
    accounts: await where(`/api/v1/serviceaccounts?${named}`),
    bindings: await where(`/apis/rbac.authorization.k8s.io/v1/clusterrolebindings?${named}`),
    tokens: await where(`/api/v1/secrets?labelSelector=flotilla.dev/token-of=${name}`),
    leases: await where(`/apis/coordination.k8s.io/v1/leases?${named}`),
  };
}
const nothing = { accounts: [], bindings: [], tokens: [], leases: [] };
const accountIn = (place) => ({ accounts: [place], bindings: ['cluster'], tokens: [place], leases: [] });

/** Simulates a platform that refuses these writes, until the test ends or the result is called. */
function refuseWrites(path, message, methods = ['POST', 'PUT', 'PATCH', 'DELETE']) {
  const ends = methods.map((method) => managed.intercept(method, path, ({ refuse }) => refuse(403, message)));
  const end = () => ends.forEach((one) => one());
  onTestFinished(end);
  return end;
}
const lockKubeSystem = () =>
  refuseWrites('/namespaces/kube-system/', 'User "admin" cannot create resource "secrets": the namespace is managed');

test('where kube-system refuses writes, the account gets a namespace of its own', async () => {
  const unlock = lockKubeSystem();
  const rbac = await outputOf(hub.run(['join', '--print-rbac', '--cluster-kubeconfig', managed.kubeconfig]));
  expect(rbac).toContain('namespace: flotilla-system');
  expect(await outputOf(hub.run(['join', 'eu', '--cluster-kubeconfig', managed.kubeconfig]))).toContain(
    `ServiceAccount/flotilla-system/${account} the role cluster-admin`,
  );
  await becomesReady(hub);
  expect(await hub.client.rotateCredential('eu')).not.toHaveProperty('notRevoked');
  expect(await footprint()).toEqual(accountIn('flotilla-system'));

  await expect(namesake.join(eu)).rejects.toThrow('Another hub named');

  unlock();
  await hub.join(eu);
  expect((await footprint()).accounts).toEqual(['flotilla-system']);
  expect((await hub.client.unjoin('eu')).left).toEqual([]);
  expect(await footprint()).toEqual(nothing);
});

test('an account in kube-system moves once that refuses writes, and a join that fails leaves it working', async () => {
  await hub.join(eu);
  expect(await footprint()).toEqual(accountIn('kube-system'));
  refuseWrites('/namespaces/kube-system/', 'denied by policy', ['POST', 'PUT', 'PATCH']);
  const subjects = async () =>
    (await member.get(`/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/${account}`)).subjects;

  for (const path of ['/clusterrolebindings/', '/token']) {
    const allow = refuseWrites(path, 'the webhook "guard" denied the request');
    await expect(hub.join(eu)).rejects.toThrow(
      /^The cluster refused the join: the webhook "guard" denied the request$/,
    );
    allow();
    expect(await footprint()).toEqual(accountIn('kube-system'));
    expect(await subjects()).toMatchObject([{ namespace: 'kube-system' }]);
  }

  await hub.join(eu);
  expect(await footprint()).toEqual(accountIn('flotilla-system'));
  const object = configMap(uniqueName(), 'settings');
  await hub.deploy([object], { app: 'moved', to: 'all' });
  await hub.client.delete({ app: 'moved' });
  expect((await hub.client.unjoin('eu')).left).toEqual([]);
  expect(await footprint()).toEqual(nothing);
});

test('a pull agent keeps other hubs of its name off the cluster, until one takes it over', async () => {
  lockKubeSystem();
  await hub.join(eu);
  const refusalOf = async (of) => errorOf(startPullAgent(await joinPull(of, 'eu'), member).ended);
  expect(await refusalOf(namesake)).toContain(`ServiceAccount/flotilla-system/${account} was made with another key`);
  await hub.client.unjoin('eu');

  const first = await startPullAgent(await joinPull(hub, 'eu'), managed).printed('is running');
  expect(await footprint()).toEqual({ ...nothing, leases: ['flotilla-system'] });
  const refusal = new RegExp(`Another hub named ${name} .* Lease/flotilla-system/${account} was made with another key`);
  expect(await refusalOf(namesake)).toMatch(refusal);
  const candidate = await JoiningCluster.open(member.kubeconfig, undefined);
  await expect(candidate.grantAccess(await namesake.client.identity(), false)).rejects.toThrow(refusal);
  await candidate.close();

  const second = await startPullAgent(await joinPull(namesake, 'eu', { takeOver: true }), member).printed('is running');
  await expect.poll(() => first.stderr).toMatch(/Letting go of the cluster.*Another hub named/s);
  expect(await footprint()).toEqual({ ...nothing, leases: ['kube-system'] });

  await becomesReady(namesake);
  expect((await namesake.client.unjoin('eu')).left).toEqual([]);
  await Promise.all([first.stop(), second.stop()]);
  expect(await footprint()).toEqual(nothing);

  // The push account that a change of mode leaves behind has no token.
  await outputOf(hub.run(['join', 'eu', '--cluster-kubeconfig', member.kubeconfig, '--replace']));
  const third = await startPullAgent(await joinPull(hub, 'eu', { replace: true }), member).printed('is running');
  expect(await footprint()).toEqual({ ...accountIn('kube-system'), tokens: [], leases: ['kube-system'] });
  await hub.client.unjoin('eu');
  await third.stop();
});

test('an agent with rights in one namespace claims that one, and unjoin gives it up', async () => {
  const ns = uniqueName();
  const rbac = (kind, metadata, rest) =>
    other.create({ apiVersion: 'rbac.authorization.k8s.io/v1', kind, metadata, ...rest });
  const subjects = [{ kind: 'ServiceAccount', namespace: ns, name: 'agent' }];
  await other.create(namespace(ns));
  await other.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: ns, name: 'agent' } });
  const rule = { apiGroups: [''], resources: ['namespaces'], resourceNames: ['kube-system'], verbs: ['get'] };
  await rbac('ClusterRole', { name: ns }, { rules: [rule] });
  await rbac('ClusterRoleBinding', { name: ns }, { roleRef: { kind: 'ClusterRole', name: ns }, subjects });
  await rbac(
    'RoleBinding',
    { namespace: ns, name: ns },
    { roleRef: { kind: 'ClusterRole', name: 'cluster-admin' }, subjects },
  );
  const { status } = await other.must('POST', `/api/v1/namespaces/${ns}/serviceaccounts/agent/token`, { spec: {} });
  const pod = podOn(other, status.token);
  const agentOf = async (of) => {
    const { file } = await joinPull(of, 'confined');
    return startAgentWith(['--config', file, '--service-account-dir', pod.folder, '--namespace', ns], pod.env);
  };

  const agent = await (await agentOf(hub)).printed('is running');
  expect(await errorOf((await agentOf(namesake)).ended)).toContain(`Lease/${ns}/${account} was made with another key`);
  expect((await hub.client.unjoin('confined')).left).toEqual([]);
  expect(await other.list(`/apis/coordination.k8s.io/v1/namespaces/${ns}/leases`)).toEqual([]);
  await agent.stop();
});

test.each(['setuser', 'deluser'])(
  'a Redis that refuses ACL %s refuses pull mode, and the member goes on',
  async (command) => {
    await hub.join({ ...other, name: 'kept' });
    await withRedis(hub, async (redis) => {
      const users = await redis.acl('USERS');
      await redis.acl('SETUSER', 'operator', 'on', '>word', '+@all');
      await redis.auth('operator', 'word');
      await redis.acl('SETUSER', 'default', `-acl|${command}`);
      try {
        await expect(joinPull(hub, 'kept', { replace: true })).rejects.toThrow(
          new RegExp(`Redis user: NOPERM.*${command}`),
        );
      } finally {
        await redis.acl('SETUSER', 'default', '+@all');
      }
      expect((await redis.acl('USERS')).filter((user) => user !== 'operator' && !users.includes(user))).toEqual([]);
    });
    expect((await hub.client.get(hubKinds.cluster, { name: 'kept' })).status.mode).toBe('Push');
    await hub.ready();
  },
);

test("Helm sees OpenShift's groups only where all members serve them, and kubectl always does (simulated by CRDs)", async () => {
  const [platform, custom] = [`${uniqueName()}.openshift.io`, `${uniqueName()}.example.com`];
  await Promise.all([platform, custom].map((group) => member.create(widgetDefinition(group))));
  await hub.join({ ...member, name: 'openshift' });
  await expect
    .poll(() => Promise.all([platform, custom].map((group) => hub.api.get(`/apis/${group}`))))
    .not.toContain(undefined);

  const has = (key, group) => `${key}: "{{ .Capabilities.APIVersions.Has "${group}/v1" }}"`;
  const home = scratchFolder({
    'chart/Chart.yaml': '{ apiVersion: v2, name: probe, version: 1.0.0 }',
    'chart/templates/seen.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: seen }\ndata: { ${has('platform', platform)}, ${has('custom', custom)}, ${has('apps', 'apps')} }`,
  });
  const { helm } = await findPrograms(['helm']);
  const seenByHelm = async () => {
    const args = ['upgrade', '--install', 'probe', join(home, 'chart'), '--namespace', 'probe'];
    await outputOf(start(helm, args, { env: { HOME: home, KUBECONFIG: hub.kubeconfig } }).ended);
    return (await hub.api.get(configMap('probe', 'seen'))).data;
  };

  await outputOf(kubectl(hub, ['apply', '-f', '-'], { stdin: JSON.stringify(widget(platform, 'probe', 'route')) }));
  expect(await seenByHelm()).toEqual({ platform: 'false', custom: 'true', apps: 'true' });
  expect(await outputOf(kubectl(hub, ['get', `widgets.${platform}`, '-n', 'probe']))).toContain('route');

  await hub.client.unjoin('kept');
  expect(await seenByHelm()).toMatchObject({ platform: 'true' });
});
