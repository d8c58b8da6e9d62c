import { findPrograms } from '@flotilla/sandbox';
import { expect, onTestFinished, test } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  members,
  namespace,
  overridePolicy,
  scratchFolder,
} from './harness/index.ts';
import { start, uniqueName, workloadsForFile } from './harness/index.ts';

const [member, other, late] = members;
const hub = await hubForFile({ members: [member, other] });
await workloadsForFile([member]);

const release = (ns, objects, ...flags) =>
  hub.runApply(objects, '--app', ns, '--to', 'name=member1', '--prune', ...flags);
const present = (objects, cluster = member) => Promise.all(objects.map(async (one) => Boolean(await cluster.get(one))));
const service = (namespace, name, spec) => ({ apiVersion: 'v1', kind: 'Service', metadata: { name, namespace }, spec });

test('what works stays while its successor is refused or crashes, and goes once that is healthy', async () => {
  const ns = uniqueName();
  const version = (n, spec?) => [configMap(ns, `settings-${n}`), deployment(ns, `web-${n}`, spec)];
  expect(await release(ns, version(1), '--wait=healthy')).toMatchObject({ code: 0 });

  const refused = await release(ns, version(2, { replicas: -1 }), '--wait');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('web-2 on member1: Failed') });
  expect((await hub.statusOf(version(1)[1])).targets).toMatchObject([
    { state: 'Held', message: `it stays until its successor works, and Deployment/${ns}/web-2 is not applied yet` },
  ]);
  const crashing = await release(ns, version(2, { image: 'app:bad', progressDeadlineSeconds: 1 }), '--wait');
  expect(crashing).toMatchObject({ code: 1, stderr: expect.stringContaining('CrashLoopBackOff') });
  expect(await present(version(1))).toEqual([true, true]);

  // A delete by name is the way out of the wait.
  expect(await hub.run(['delete', 'configmap/settings-1', '-n', ns, '--wait'])).toMatchObject({ code: 0 });
  expect(await present(version(1))).toEqual([false, true]);
  expect(await release(ns, version(2), '--wait')).toMatchObject({ code: 0 });
  expect(await present(version(1))).toEqual([false, false]);
});

test('a Service takes over the node port of the one that it replaces, unless it would be refused anyway', async () => {
  const ns = uniqueName();
  await hub.deploy([service(ns, 'old', { type: 'NodePort', ports: [{ port: 80 }] })], { app: ns, to: 'name=member1' });
  const { nodePort } = (await member.get(service(ns, 'old'))).spec.ports[0];
  const pinned = (name, more = {}) => service(ns, name, { type: 'NodePort', ports: [{ port: 80, nodePort }], ...more });
  await hub.deploy([pinned('old')], { app: ns });

  const invalid = await release(ns, [pinned('new', { sessionAffinity: 'Sticky' })], '--wait');
  expect(invalid).toMatchObject({ code: 1, stderr: expect.stringContaining('sessionAffinity') });
  expect(await present([pinned('old')])).toEqual([true]);
  await hub.deploy([pinned('old')], { app: ns, prune: true });

  const plan = await hub.run(['plan', '-f', '-', '--app', ns, '--prune'], { stdin: JSON.stringify(pinned('new')) });
  expect(plan).toMatchObject({ code: 0, stdout: expect.stringContaining(`Service/${ns}/old would be deleted`) });
  expect(await release(ns, [pinned('new')], '--wait')).toMatchObject({ code: 0 });
  expect(await present([pinned('old')])).toEqual([false]);
  expect((await member.get(pinned('new'))).spec.ports[0].nodePort).toBe(nodePort);
});

test('an orphaned application keeps the pruned copies that were waiting', async () => {
  const ns = uniqueName();
  const old = configMap(ns, 'old');
  await hub.deploy([old], { app: ns, to: 'name=member1' });
  expect(await release(ns, [configMap(ns, 'new', { 'no spaces': 'allowed' })], '--wait')).toMatchObject({ code: 1 });
  await hub.client.delete({ app: ns, orphan: true });
  await expect.poll(async () => (await member.get(old))?.metadata.labels ?? {}).toEqual({});
  expect(await present([old])).toEqual([true]);
});

/** Runs Helm against the hub, on a chart of these objects. Its release goes to the clusters that are named. */
async function helmFor(ns, clusterNames) {
  const resourceSelectors = ['ConfigMap', 'Service'].map((kind) => ({ apiVersion: 'v1', kind }));
  await hub.client.apply([
    {
      apiVersion: 'policy.karmada.io/v1alpha1',
      kind: 'PropagationPolicy',
      metadata: { name: 'all', namespace: ns },
      spec: { resourceSelectors, placement: { clusterAffinity: { clusterNames } } },
    },
  ]);
  const programs = await findPrograms(['helm']);
  const chart = (object) =>
    scratchFolder({
      'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
      'templates/object.yaml': JSON.stringify(object),
    });
  return (command, ...objects) => {
    const args = ['--kubeconfig', hub.kubeconfig, '-n', ns, command, 'shop', ...objects.map(chart)];
    return start(programs.helm, args, { env: { HOME: scratchFolder() } }).ended;
  };
}

test('what a Helm upgrade drops stays while its successor is refused', async () => {
  const ns = uniqueName();
  const helm = await helmFor(ns, ['member1', 'member2']);
  const [old, next] = [configMap(ns, 'old'), configMap(ns, 'new', { 'no spaces': 'allowed' })];
  expect(await helm('install', old)).toMatchObject({ code: 0 });
  await hub.settled([old]);
  expect(await helm('upgrade', next)).toMatchObject({ code: 0 });
  await expect.poll(() => hub.statesOf(next)).toEqual({ member1: 'Failed', member2: 'Failed' });
  expect(await hub.statesOf(old)).toEqual({ member1: 'Held', member2: 'Held' });

  expect(await helm('uninstall')).toMatchObject({ code: 0 });
  await expect.poll(() => present([old])).toEqual([false]);
});

test('a Helm upgrade can rename a Service that has a pinned node port', async () => {
  const ns = uniqueName();
  const helm = await helmFor(ns, ['member1']);
  // Kubernetes allocates the lowest ports of the range last.
  const [old, next] = ['old', 'new'].map((name) =>
    service(ns, name, { type: 'NodePort', ports: [{ port: 80, nodePort: 30017 }] }),
  );
  expect(await helm('install', old)).toMatchObject({ code: 0 });
  await hub.settled([old]);
  expect(await helm('upgrade', next)).toMatchObject({ code: 0 });
  await expect.poll(() => present([old, next])).toEqual([false, true]);
  expect(await helm('uninstall')).toMatchObject({ code: 0 });
});

test('a webhook waits for the workload behind its Service, while a failed override holds that', async () => {
  const ns = uniqueName();
  const backend = [
    service(ns, 'guard', { selector: { app: 'guard' }, ports: [{ port: 443 }] }),
    deployment(ns, 'guard'),
  ];
  const webhook = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: ns },
    webhooks: [
      {
        name: 'guard.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { service: { namespace: ns, name: 'guard' } },
      },
    ],
  };
  const plaintext = [{ path: '/spec/no/such', operator: 'replace', value: 1 }];
  const broken = overridePolicy(ns, 'broken', [backend[1]], { overriders: { plaintext } });
  await hub.client.apply([...backend, broken], { app: ns, to: 'name=member2' });
  await hub.client.apply([webhook], { app: `${ns}-hook`, to: 'name=member2' });
  onTestFinished(() => hub.remove([webhook]));
  await hub.settled([backend[0]]);
  await expect
    .poll(async () => (await hub.statusOf(webhook)).targets[0]?.message)
    .toBe(`It goes after Deployment/${ns}/guard`);
  expect(await present([webhook], other)).toEqual([false]);

  await hub.deploy(backend, { app: ns, prune: true });
  await expect.poll(() => present([webhook], other)).toEqual([true]);
});

test('--adopt takes over no namesake on a cluster that joins, or comes to fit, afterwards', async () => {
  const ns = uniqueName();
  const ours = configMap(ns, 'settings', { from: 'hub' });
  for (const cluster of [member, other, late]) {
    await cluster.create(namespace(ns));
    await cluster.create(configMap(ns, 'settings', { from: 'team' }));
  }
  await hub.deploy([ours], { app: ns, to: 'name!=member2', adopt: true });
  await hub.join(late);
  await hub.client.apply([configMap(ns, 'more')], { app: ns, to: 'all' });
  await expect.poll(() => hub.statesOf(ours)).toEqual({ member1: 'Applied', member2: 'Failed', member3: 'Failed' });
  const sources = await Promise.all([member, other, late].map(async (cluster) => (await cluster.get(ours)).data.from));
  expect(sources).toEqual(['hub', 'team', 'team']);
});
