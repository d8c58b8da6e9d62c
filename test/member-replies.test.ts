import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { refOf } from '@flotilla/core';
import { startFleet } from '@flotilla/sandbox';
import { generate } from 'selfsigned';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { Api } from './harness/api.ts';
import {
  applyPolicyFor,
  deployment,
  edited,
  hubForFile,
  namespace,
  scratchFolder,
  secret,
  uniqueName,
  withMetadata,
} from './harness/index.ts';

// The last test restarts the API server with other flags, so the file has a cluster of its own.
const gates = (on) => `--feature-gates=UserNamespacesSupport=${on},MaxUnavailableStatefulSet=${on}`;
const flags = [gates(false)];
const fleet = await startFleet({ names: ['member'], directory: scratchFolder(), flags });
afterAll(() => fleet.stop());
const [cluster] = fleet.clusters;
const member = new Api(cluster);
const hub = await hubForFile({ members: [member] });

const deploy = (app, ...objects) => hub.deploy(objects, { app, to: 'all' });
const targetOf = async (object) => (await hub.statusOf(object)).targets[0];
const withPod = (workload, fields) => edited(workload, ({ spec }) => Object.assign(spec.template.spec, fields));
const service = (ns, spec) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace: ns, name: 'db' },
  spec: { selector: { app: 'db' }, ports: [{ port: 80 }], ...spec },
});

/** A real mutating webhook for one namespace, which answers every write of these resources with `respond(object)`. */
async function admit(ns, resources, respond, onTestFinished) {
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }];
  const pems = await generate([{ name: 'commonName', value: ns }], { keyType: 'ec', algorithm: 'sha256', extensions });
  let isAsked = false;
  const answer = async (incoming, outgoing) => {
    isAsked = true;
    const { request, ...review } = await json(incoming);
    const { patch = [], warnings } = respond(request.object);
    const response = { uid: request.uid, allowed: true, warnings, patchType: 'JSONPatch' };
    outgoing.setHeader('content-type', 'application/json');
    outgoing.end(JSON.stringify({ ...review, response: { ...response, patch: btoa(JSON.stringify(patch)) } }));
  };
  const server = createServer({ cert: pems.cert, key: pems.private }, (...exchange) => void answer(...exchange));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  await member.create(namespace(ns));
  const webhook = {
    name: `${ns}.example.com`,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: `https://127.0.0.1:${server.address().port}/`, caBundle: btoa(pems.cert) },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns } },
    rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: [...resources, 'configmaps'] }],
  };
  const kind = 'MutatingWebhookConfiguration';
  await member.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name: ns },
    webhooks: [webhook],
  });
  const probe = () =>
    member.call('POST', `/api/v1/namespaces/${ns}/configmaps?dryRun=All`, { metadata: { name: 'a' } });
  await vi.waitUntil(async () => (await probe()) && isAsked, { timeout: 30_000 });
}

describe.concurrent('a member', () => {
  test('that warns is heard in plan, apply and status, until the cause is gone', async () => {
    const ns = uniqueName();
    await member.create(withMetadata(namespace(ns), { labels: { 'pod-security.kubernetes.io/enforce': 'baseline' } }));
    const web = withPod(deployment(ns, 'web'), { hostPID: true });
    const to = ['--app', ns, '--to', 'all'];
    const warning = /warning: .*would violate PodSecurity "baseline:latest": host namespaces \(hostPID=true\)/;
    const plan = await hub.run(['plan', '-f', '-', ...to], { stdin: JSON.stringify(web) });
    expect(plan).toMatchObject({ code: 0, stdout: expect.stringMatching(warning) });
    expect(await hub.runApply([web], ...to, '--wait')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(warning),
    });
    expect(await hub.runApply([web], ...to)).toMatchObject({ code: 0, stderr: expect.stringMatching(warning) });
    expect((await hub.run(['status', '--app', ns])).stdout).toMatch(warning);

    await deploy(ns, deployment(ns, 'web'));
    expect((await targetOf(web)).warnings).toBeUndefined();
  });

  test('that quotes a Secret in a warning gives none of its values away', async ({ onTestFinished }) => {
    const ns = uniqueName();
    const quote = ({ data }) => ({ warnings: data && [`“${atob(data.key)}” is weak, and so is ${data.key}`] });
    await admit(ns, ['secrets'], quote, onTestFinished);
    const login = secret(ns, 'login', { key: 'hunter"two' });
    await deploy(ns, login);
    expect((await targetOf(login)).warnings).toEqual(['“***” is weak, and so is ***']);
  });

  test('that fills in, normalises and mutates raises no alarm', async ({ onTestFinished }) => {
    const ns = uniqueName();
    const pod = '/spec/template/spec';
    const patch = [
      { op: 'add', path: `${pod}/tolerations/0`, value: { key: 'spot', operator: 'Exists', effect: 'NoSchedule' } },
      { op: 'replace', path: `${pod}/containers/0/image`, value: 'mirror/nginx' },
      { op: 'remove', path: `${pod}/containers/0/resources/limits/cpu` },
    ];
    await admit(ns, ['deployments'], ({ spec }) => (spec ? { patch } : {}), onTestFinished);
    const resources = { limits: { cpu: '1000m', memory: '1024Mi' }, requests: { cpu: 0.0001 } };
    const env = [{ name: 'EMPTY', value: '' }];
    const web = withPod(deployment(ns, 'web', { paused: false, minReadySeconds: 0, strategy: {} }), {
      containers: [
        {
          name: 'app',
          image: 'nginx',
          resources,
          env,
          args: [],
          stdin: false,
          ports: [{ containerPort: 80, hostPort: 0 }],
        },
      ],
      tolerations: [{ key: 'ours', operator: 'Exists', value: '' }],
      hostNetwork: false,
      nodeSelector: {},
    });
    const db = service(ns, {
      clusterIP: '',
      sessionAffinity: 'None',
      sessionAffinityConfig: { clientIP: { timeoutSeconds: 9 } },
    });
    const login = secret(ns, 'login', { key: 'value', empty: '' });
    await deploy(ns, web, db, login);
    for (const object of [web, db, login]) expect((await targetOf(object)).notKept).toBeUndefined();
    expect((await targetOf(web)).warnings).toContainEqual(
      expect.stringMatching(/did not keep .*limits\.cpu.*admission/),
    );
  });

  test('that keeps a dropped clusterIP: None fails the wait, until the Service is recreated', async ({ expect }) => {
    const ns = uniqueName();
    const db = service(ns);
    await deploy(ns, service(ns, { clusterIP: 'None' }));
    const [change] = (await hub.client.plan([db], { app: ns, to: 'all' })).clusters[0].changes;
    expect(change.check).toMatchObject({ reason: 'FieldNotKept', message: expect.stringContaining('spec.clusterIP') });
    const waited = await hub.runApply([db], '--app', ns, '--to', 'all', '--wait');
    expect(waited).toMatchObject({ code: 1, stderr: expect.stringContaining('keeps spec.clusterIP') });

    const next = service(ns, { ports: [{ port: 81 }] });
    await deploy(ns, next);
    expect((await targetOf(db)).notKept).toEqual([{ field: 'spec.clusterIP', how: 'StillSet' }]);

    await hub.client.apply([applyPolicyFor('db', [db], { onImmutableChange: 'Recreate' })]);
    await expect.poll(async () => (await member.get(db))?.spec.clusterIP).toMatch(/^127\./);
    await hub.settled([db]);
    expect((await targetOf(db)).notKept).toBeUndefined();
  });

  test('that drops a field is blamed only while the template has it, and no policy ignores it', async () => {
    const ns = uniqueName();
    const [fixed, ignored] = ['fixed', 'ignored'].map((name) => withPod(deployment(ns, name), { hostUsers: false }));
    const ignoreDifferences = [{ jsonPointers: ['/spec/template/spec/hostUsers'] }];
    await deploy(ns, fixed, ignored, applyPolicyFor('ignored', [ignored], { ignoreDifferences }));
    expect((await targetOf(ignored)).notKept).toBeUndefined();
    expect((await targetOf(fixed)).notKept).toHaveLength(1);
    await deploy(ns, deployment(ns, 'fixed'));
    expect((await targetOf(fixed)).notKept).toBeUndefined();
    await deploy(ns, fixed);
    expect((await targetOf(fixed)).notKept).toHaveLength(1);
  });
});

test('a field behind a feature gate is named, costs no writes, and arrives once the gate is on', async () => {
  const ns = uniqueName();
  const web = withPod(deployment(ns, 'web'), { hostUsers: false });
  const updateStrategy = { rollingUpdate: { maxUnavailable: 2 } };
  const cache = { ...deployment(ns, 'cache', { serviceName: 'cache', updateStrategy }), kind: 'StatefulSet' };
  const merging = applyPolicyFor('cache', [cache], { strategy: 'MergePatch' });
  const fields = /drops spec\.template\.spec\.hostUsers[^]*drops spec\.updateStrategy\.rollingUpdate\.maxUnavailable/;
  const waited = await hub.runApply([web, cache, merging], '--app', ns, '--to', 'all', '--wait');
  expect(waited).toMatchObject({ code: 1, stderr: expect.stringMatching(fields) });
  expect((await hub.run(['status', '--app', ns])).stdout).toMatch(fields);

  const writes = () => member.writeCount('deployments', 'statefulsets');
  const before = await writes();
  await hub.restart();
  await hub.ready();
  const status = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
  await member.patch(`/apis/apps/v1/namespaces/${ns}/deployments/web/status`, { status });
  await expect.poll(async () => (await targetOf(web)).health.status).toBe('Healthy');
  expect(await writes()).toBe(before);

  await hub.client.retry({ objects: [refOf(cache)] });
  await hub.settled([cache]);
  expect(await writes()).toBe(before + 1);

  await cluster.stop();
  await expect.poll(() => hub.statesOf(web)).toEqual({ member: 'Unknown' });
  flags[0] = gates(true);
  await cluster.start();
  // An older server does not tell when it started.
  if (Number((await member.get('/version')).minor) < 30) await hub.client.retry({ app: ns });
  const lacking = async (object) => (({ state, notKept }) => state !== 'Applied' || notKept)(await targetOf(object));
  for (const object of [web, cache]) await expect.poll(() => lacking(object), { timeout: 60_000 }).toBeUndefined();
  expect((await member.get(web)).spec.template.spec.hostUsers).toBe(false);
  expect((await member.get(cache)).spec.updateStrategy).toMatchObject(updateStrategy);
});
