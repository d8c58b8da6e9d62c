import { taintKeys } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { configMap, deployment, hubForFile, members, on, policy, proxyForFile, secret } from './harness/index.ts';
import { edited, pathTo, uniqueName } from './harness/index.ts';

// No controller or kubelet runs on these clusters: health is simulated by writing a status, and an outage by a proxy.

const [first, second, third] = members;
const proxy = await proxyForFile(first);
const hub = await hubForFile({ members: [proxy, second, third] });

const divided = { replicaScheduling: { replicaSchedulingType: 'Divided', replicaDivisionPreference: 'Weighted' } };
const inTurn = (...clusters) => ({
  clusterAffinities: clusters.map(({ name }) => ({ affinityName: name, clusterNames: [name] })),
});

const replicasOf = (object) => Promise.all(members.map(async (member) => (await member.get(object))?.spec.replicas));
const targetOf = async (object, { name }) =>
  (await hub.statusOf(object)).targets.find(({ cluster }) => cluster === name);

async function makeHealthy(member, object) {
  const { metadata, spec } = await member.get(object);
  const counts = ['replicas', 'updatedReplicas', 'readyReplicas', 'availableReplicas'].map((field) => [
    field,
    spec.replicas,
  ]);
  const status = { observedGeneration: metadata.generation, ...Object.fromEntries(counts) };
  await member.patch(`${pathTo(object)}/status`, { status });
}

async function running(spec, replicas = 6) {
  const web = deployment(uniqueName(), 'web', { replicas });
  await hub.deploy([web, policy(web.metadata.namespace, 'web', [web], spec)]);
  return web;
}

test('a cluster that is down loses only what opts in, and its old copy goes when it returns (K 1640, K 5071)', async () => {
  const clusterTolerations = [
    { key: taintKeys.notReady, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 1 },
  ];
  const moving = await running({ placement: { ...divided, clusterTolerations }, failover: { cluster: {} } });
  const staying = await running({ placement: divided });

  const ends = ['GET', 'PATCH', 'DELETE'].map((method) => proxy.intercept(method, '/', ({ drop }) => drop()));
  proxy.dropConnections();
  await expect.poll(() => replicasOf(moving)).toEqual([2, 3, 3]);
  await hub.client.apply([edited(staying, ({ spec }) => (spec.replicas = 9))]);
  await expect.poll(() => replicasOf(staying)).toEqual([2, 3, 3]);
  expect(await targetOf(staying, first)).toMatchObject({ state: 'Unknown', replicas: 3 });

  await makeHealthy(second, moving);
  await expect
    .poll(() => targetOf(moving, first))
    .toMatchObject({ state: 'Held', message: expect.stringMatching(/not yet healthy on member3$/) });
  await makeHealthy(third, moving);
  await expect.poll(async () => (await hub.workOf(moving, first.name)).metadata.deletionTimestamp).toBeDefined();

  for (const end of ends) end();
  await hub.settled([moving, staying]);
  expect(await replicasOf(moving)).toEqual([undefined, 3, 3]);
  expect(await replicasOf(staying)).toEqual([3, 3, 3]);
});

test('a NoExecute taint moves a workload with its dependencies, and a restart in between changes nothing', async () => {
  const ns = uniqueName();
  const login = secret(ns, 'login', { password: 'hunter2' });
  const web = edited(deployment(ns, 'web', { replicas: 2 }), ({ spec }) => {
    spec.template.spec.volumes = [{ name: 'login', secret: { secretName: 'login' } }];
  });
  const spec = { placement: inTurn(second, third), propagateDeps: true, failover: { cluster: {} } };
  await hub.deploy([web, login, policy(ns, 'web', [web], spec)]);

  expect((await hub.run(['taint', 'cluster', second.name, 'repair:NoExecute'])).code).toBe(0);
  await expect.poll(() => replicasOf(web)).toEqual([undefined, 2, 2]);
  await hub.restart();
  await hub.ready();
  expect(await targetOf(web, second)).toMatchObject({
    state: 'Held',
    leaving: expect.stringContaining('repair:NoExecute'),
  });
  expect(await second.get(login)).toBeDefined();

  await makeHealthy(third, web);
  await expect.poll(() => second.get(login)).toBeUndefined();
  expect((await hub.run(['taint', 'cluster', second.name, 'repair-'])).code).toBe(0);
  await hub.settled([web, login]);
  expect(await replicasOf(web)).toEqual([undefined, undefined, 2]);
  expect(await third.get(login)).toBeDefined();
});

describe.concurrent('beside each other', () => {
  test('an application that stays unhealthy moves, and the old copy goes once the new one is healthy', async ({
    expect,
  }) => {
    const failover = { application: { decisionConditions: { tolerationSeconds: 1 } } };
    const web = await running({ placement: inTurn(second, third), failover, propagateDeps: true }, 2);
    await expect.poll(() => replicasOf(web)).toEqual([undefined, 2, 2]);
    await makeHealthy(third, web);
    await expect.poll(() => replicasOf(web)).toEqual([undefined, undefined, 2]);
  });

  test('dependencies reach a member before their workload, and leave after the last', async ({ expect }) => {
    const ns = uniqueName();
    const settings = configMap(ns, 'settings');
    const users = ['web', 'api'].map((name) =>
      edited(
        deployment(ns, name),
        ({ spec }) => (spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: 'settings' } }]),
      ),
    );
    const { warnings } = await hub.deploy([
      ...users,
      settings,
      policy(ns, 'all', users, { ...on(first.name), propagateDeps: true }),
    ]);
    expect(warnings).toEqual([]);
    await hub.remove([users[0]]);
    expect(await first.get(settings)).toBeDefined();
    await hub.remove([users[1]]);
    await expect.poll(() => first.get(settings)).toBeUndefined();

    const writes = proxy.requests.filter(({ method, url }) => method !== 'GET' && url.includes(`/namespaces/${ns}/`));
    const kinds = writes.map(({ method, url }) => `${method} ${url.split('/').at(-2)}`);
    expect(kinds.filter((kind, index) => kind !== kinds[index - 1])).toEqual([
      'PATCH configmaps',
      'PATCH deployments',
      'DELETE deployments',
      'DELETE configmaps',
    ]);
  });

  test.for([true, false])(
    'a Work whose object is already gone finishes, with preserveResourcesOnDeletion %s (K 7463)',
    async (preserveResourcesOnDeletion, { expect }) => {
      const ns = uniqueName();
      const settings = configMap(ns, 'settings');
      const reporting = {
        ...policy(ns, 'report', [settings], { drift: 'Report' }),
        apiVersion: 'flotilla.dev/v1alpha1',
        kind: 'ApplyPolicy',
      };
      await hub.deploy([
        settings,
        reporting,
        policy(ns, 'p', [settings], { ...on(second.name, third.name), preserveResourcesOnDeletion }),
      ]);
      await second.delete(settings);
      await hub.remove([settings]);
      expect([await hub.workOf(settings, second.name), await hub.workOf(settings, third.name)]).toEqual([
        undefined,
        undefined,
      ]);
      expect(await second.get(settings)).toBeUndefined();
      expect((await third.get(settings))?.data).toEqual(preserveResourcesOnDeletion ? settings.data : undefined);
    },
  );
});
