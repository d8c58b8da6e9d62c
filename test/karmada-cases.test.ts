import { readFileSync } from 'node:fs';
import { hubKinds } from '@flotilla/core';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  addNode,
  clustersForFile,
  configMap,
  deployment,
  edited,
  hubForFile,
  members,
  namespace,
  pathTo,
  policy,
  proxyForFile,
} from './harness/index.ts';

// No kubelet or scheduler runs on these clusters: their nodes and pods are simulated, by writing the objects.

const { fleet, cases } = JSON.parse(
  readFileSync(new URL('fixtures/karmada-cases/cases.json', import.meta.url), 'utf8'),
);

const [clusters, hub, proxy] = await Promise.all([
  clustersForFile(fleet.map(({ name }) => name)),
  hubForFile(),
  proxyForFile(members[0]),
]);
const clusterPath = (name) => `/apis/cluster.karmada.io/v1alpha1/clusters/${name}`;
await Promise.all(
  fleet.map(async ({ name, labels, spec, cpu }, index) => {
    await addNode(clusters[index], 'node', { cpu, memory: '512Gi', pods: 1000 });
    await hub.join(clusters[index], labels);
    await hub.api.patch(clusterPath(name), { spec });
  }),
);
await hub.ready();

describe('a hub does what Karmada did with', () => {
  const collections = {
    Deployment: '/apis/apps/v1/namespaces/*/deployments',
    StatefulSet: '/apis/apps/v1/namespaces/*/statefulsets',
    Job: '/apis/batch/v1/namespaces/*/jobs',
    ConfigMap: '/api/v1/namespaces/*/configmaps',
    Secret: '/api/v1/namespaces/*/secrets',
    ServiceAccount: '/api/v1/namespaces/*/serviceaccounts',
  };

  function usersOwn(marks = {}) {
    const own = Object.entries(marks).filter(([key]) => !/(karmada\.io|flotilla\.dev|kubernetes\.io)\//.test(key));
    return own.length > 0 ? Object.fromEntries(own) : undefined;
  }

  const digest = ({ metadata, spec, data }) => ({
    labels: usersOwn(metadata.labels),
    annotations: usersOwn(metadata.annotations),
    replicas: spec?.replicas,
    parallelism: spec?.parallelism,
    completions: spec?.completions,
    containers: spec?.template.spec.containers.map(({ name, image, command, args, env }) => ({
      name,
      image,
      command,
      args,
      env,
    })),
    data,
  });

  async function contentOf(cluster, ns) {
    const lists = Object.entries(collections).map(async ([kind, path]) =>
      (await cluster.list(path.replace('*', ns))).map((object) => [`${kind}/${object.metadata.name}`, digest(object)]),
    );
    const entries = (await Promise.all(lists)).flat();
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }

  /** Gives the status of the reply. */
  async function createOrReplace(object) {
    const { status } = await hub.api.call('POST', pathTo(object, { collection: true }), object);
    return status === 409 ? (await hub.api.call('PUT', object, object)).status : status;
  }

  /** Nothing is left to decide in the namespace, and the agents have answered for every Work as it is now. */
  async function expectAtRest(ns) {
    const { templates } = await hub.client.status({ namespace: ns });
    const busy = ({ state }) => !['Applied', 'Left', 'Held'].includes(state);
    expect(templates.filter(({ placement, targets }) => placement === 'Scheduling' || targets.some(busy))).toEqual([]);
  }

  test.concurrent.each(cases.map((each) => [each.name, each]))('%s', async (_, { namespace: ns, steps }) => {
    for (const [index, step] of steps.entries()) {
      const refusals = [];
      for (const object of step.apply ?? []) {
        const status = await createOrReplace(object);
        if (status >= 300) refusals.push(status);
      }
      for (const object of step.delete ?? []) await hub.api.delete(object);
      expect(refusals, `step ${index + 1}`).toEqual(step.refused ? [422] : []);

      await vi.waitFor(() => expectAtRest(ns), { timeout: 30_000, interval: 100 });
      const held = await Promise.all(clusters.map(async (cluster) => [cluster.name, await contentOf(cluster, ns)]));
      expect(Object.fromEntries(held), `step ${index + 1}`).toEqual(step.members);
    }
  });
});

test("bindings and Works show groups, dependencies, holds and evictions in Karmada's fields", async () => {
  const ns = 'shown';
  const bindingOf = (name) => hub.api.get(`/apis/work.karmada.io/v1alpha2/namespaces/${ns}/resourcebindings/${name}`);
  const web = edited(deployment(ns, 'web', { replicas: 2 }), ({ spec }) => {
    spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: 'settings' } }];
  });
  const clusterAffinities = ['member3', 'member1'].map((name) => ({
    affinityName: `on-${name}`,
    clusterNames: [name],
  }));
  const terms = { propagateDeps: true, failover: { cluster: {} }, placement: { clusterAffinities } };
  await hub.deploy([web, configMap(ns, 'settings'), policy(ns, 'p', [web], terms)]);
  expect(await bindingOf('web-deployment')).toMatchObject({
    spec: { ...terms, replicas: 2, clusters: [{ name: 'member3', replicas: 2 }] },
    status: { schedulerObservingAffinityName: 'on-member3' },
  });
  expect((await bindingOf('settings-configmap')).spec.requiredBy).toEqual([
    { namespace: ns, name: 'web-deployment', clusters: [{ name: 'member3' }] },
  ]);

  const overriders = { plaintext: [{ path: '/spec/absent/field', operator: 'replace', value: 1 }] };
  const broken = { ...policy(ns, 'o', [web], { overrideRules: [{ overriders }] }), kind: 'OverridePolicy' };
  const { resourceVersion } = (await hub.workOf(web, 'member3')).metadata;
  await hub.client.apply([broken]);
  for await (const { object } of hub.client.watch(hubKinds.work, { resourceVersion }))
    if (object.status.conditions[1]?.reason === 'OverrideFailed') break;
  expect((await bindingOf('web-deployment')).status.aggregatedStatus).toMatchObject([
    { applied: false, appliedMessage: expect.stringContaining('/spec/absent') },
  ]);

  await hub.api.delete(broken);
  await hub.client.apply([policy(ns, 'p', [web], { ...terms, suspension: { dispatching: true } })]);
  await expect.poll(async () => (await hub.workOf(web, 'member3')).spec.suspendDispatching).toBe(true);
  await hub.deploy([policy(ns, 'p', [web], terms)]);

  const taint = (taints) => hub.api.patch(clusterPath('member3'), { spec: { taints } });
  await taint([{ key: 'outage', effect: 'NoExecute' }]);
  onTestFinished(() => taint(null));
  await expect
    .poll(async () => (await bindingOf('web-deployment')).spec)
    .toMatchObject({
      clusters: [{ name: 'member1' }],
      gracefulEvictionTasks: [{ fromCluster: 'member3', reason: 'TaintUntolerated', purgeMode: 'Gracefully' }],
    });
});

describe('capacity', () => {
  const [first, second, idle] = clusters;
  const statusOf = async (name) => (await hub.api.get(clusterPath(name))).status;
  const reported = (name, status) => expect.poll(() => statusOf(name)).toMatchObject(status);
  const containers = (cpu) => [{ name: 'app', image: 'nginx:1.27', resources: { requests: { cpu } } }];

  /** Divided by free capacity, over the nodes of one pool. */
  function divided(pool, name, replicas, podSpec = {}) {
    const workload = edited(deployment(pool, name, { replicas }), ({ spec }) => {
      spec.template.spec = { containers: containers('2'), nodeSelector: { pool }, ...podSpec };
    });
    const replicaScheduling = {
      replicaSchedulingType: 'Divided',
      replicaDivisionPreference: 'Weighted',
      weightPreference: { dynamicWeight: 'AvailableReplicas' },
    };
    return [workload, policy(pool, name, [workload], { placement: { replicaScheduling } })];
  }

  const sharesOf = ([workload]) =>
    Promise.all([first, second].map(async (cluster) => (await cluster.get(workload))?.spec.replicas ?? 0));

  test('is counted node by node, places what waits for room, and moves nothing', async () => {
    const untouched = await hub.api.get(clusterPath(idle.name));
    await idle.patch('/api/v1/nodes/node', { metadata: { annotations: { note: 'leaves the same room' } } });

    const labels = { pool: 'batch' };
    await Promise.all([
      ...['a', 'b', 'c'].map((name) => addNode(first, name, { cpu: 3 }, { labels })),
      addNode(second, 'a', { cpu: 8 }, { labels }),
      addNode(second, 'reserved', { cpu: 20 }, { labels, taints: [{ key: 'ml', effect: 'NoSchedule' }] }),
      second.create(namespace('other')),
    ]);
    await second.create({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'default', namespace: 'other' },
    });
    const pod = await second.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'tenant', namespace: 'other' },
      spec: { nodeName: 'a', containers: containers('6') },
    });
    await reported('member1', { nodeSummary: { totalNum: 4, readyNum: 4 } });
    await reported('member2', { resourceSummary: { allocatable: { cpu: '51' }, allocated: { cpu: '6', pods: '1' } } });
    expect((await hub.run(['get', 'clusters', 'member2', '-o', 'wide'])).stdout).toMatch(/ 3\/3 .* 45\/51 /);

    const fitting = divided('batch', 'fitting', 4);
    const tolerant = divided('batch', 'tolerant', 14, { tolerations: [{ key: 'ml', operator: 'Exists' }] });
    const large = divided('batch', 'large', 5);
    await hub.deploy([...fitting, ...tolerant, ...large]);
    expect(await Promise.all([fitting, tolerant, large].map(sharesOf))).toEqual([
      [3, 1],
      [3, 11],
      [0, 0],
    ]);
    expect((await hub.statusOf(large[0])).placement).toBe('NoCluster');

    await second.patch(`${pathTo(pod)}/status`, { status: { phase: 'Succeeded' } });
    await expect.poll(() => sharesOf(large)).toEqual([2, 3]);

    for (const name of ['a', 'b', 'c']) await first.delete(`/api/v1/nodes/${name}`);
    await reported('member1', { nodeSummary: { totalNum: 1 } });
    await hub.settled([...fitting, ...tolerant, ...large]);
    expect(await Promise.all([fitting, tolerant, large].map(sharesOf))).toEqual([
      [3, 1],
      [3, 11],
      [2, 3],
    ]);
    expect(await hub.api.get(clusterPath(idle.name))).toEqual(untouched);
  });

  test('is unknown, with the reason, while pods cannot be listed (simulated), and the cluster is Ready', async () => {
    const mend = proxy.intercept('GET', '/api/v1/pods', ({ refuse }) => refuse(403, 'pods is forbidden'));
    await hub.join({ ...proxy, name: 'blind' });
    onTestFinished(() => hub.client.unjoin('blind'));
    await hub.ready();
    const status = await statusOf('blind');
    expect(status.capacityUnknown).toBe('Its pods cannot be listed: pods is forbidden');
    expect(status).not.toHaveProperty('resourceSummary');

    mend();
    await reported('blind', { nodeSummary: { totalNum: 0 } });
    expect(await statusOf('blind')).not.toHaveProperty('capacityUnknown');
  });
});
