import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  configMap,
  deployment,
  edited,
  hubForFile,
  members,
  pathTo,
  proxyForFile,
  Scenario,
  TestHub,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
  writingStrategies,
} from './harness/index.ts';

const [member, second] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });
const scenario = (rules) => new Scenario(hub, proxy, rules);

const make = (apiVersion, kind, namespace, name, body) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
  ...body,
});
const relabelled = (object) => withMetadata(object, { labels: { next: 'yes' } });
const uidOf = async (object) => (await member.get(object)).metadata.uid;
const asController = (object, subresource = '') =>
  `${pathTo(object)}${subresource}?fieldManager=kube-controller-manager`;

function job(ns, image, spec = {}) {
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'task', image }] } };
  return make('batch/v1', 'Job', ns, 'task', { spec: { template, ...spec } });
}

describe.concurrent.each(writingStrategies)('%s', (strategy) => {
  test('a quantity that the server rewrites is in sync and quiet', async () => {
    const s = scenario({ strategy });
    const web = edited(deployment(s.ns, 'web'), ({ spec }) => {
      spec.template.spec.containers[0].resources = { requests: { cpu: '1000m' } };
    });
    await s.deploy(web);
    expect((await member.get(web)).spec.template.spec.containers[0].resources.requests.cpu).toBe('1');
    await s.expectQuiet();
  });

  test('a label or annotation dropped on the hub goes, and one added on the member stays', async () => {
    const s = scenario({ strategy });
    const having = (map) => withMetadata(configMap(s.ns, 'settings'), { labels: map, annotations: map });
    await s.deploy(having({ a: '1', b: '1' }));
    await member.patch(having({}), { metadata: { labels: { c: '1' }, annotations: { c: '1' } } });
    await s.deploy(having({ a: '1' }));
    const { labels, annotations } = (await member.get(having({}))).metadata;
    for (const map of [labels, annotations])
      expect(Object.keys(map).filter((key) => !key.startsWith('flotilla.dev/'))).toEqual(['a', 'c']);
  });

  test("an autoscaler's replicas outlast a new image (simulated)", async () => {
    const s = scenario({ strategy });
    const web = deployment(s.ns, 'web', { replicas: 2 });
    await s.deploy(web);
    const spec = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 9 };
    await member.create(make('autoscaling/v2', 'HorizontalPodAutoscaler', s.ns, 'web', { spec }));
    await s.expectQuiet(() => member.patch(asController(web, '/scale'), { spec: { replicas: 5 } }));

    await s.deploy(deployment(s.ns, 'web', { replicas: 2, image: 'next' }));
    expect((await member.get(web)).spec).toMatchObject({
      replicas: 5,
      template: { spec: { containers: [{ image: 'next' }] } },
    });
    await s.expectQuiet();
  });

  test.each([
    ['absent', undefined],
    ['empty', ''],
  ])('an injected caBundle is kept, where the template has it %s (simulated)', async (_, placeholder) => {
    const s = scenario({ strategy });
    const name = `${s.ns}.example.com`;
    const hooks = (timeoutSeconds) =>
      make('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', undefined, s.ns, {
        webhooks: [
          {
            name,
            timeoutSeconds,
            admissionReviewVersions: ['v1'],
            sideEffects: 'None',
            clientConfig: { url: 'https://127.0.0.1:1/', caBundle: placeholder },
            rules: [{ apiGroups: [name], apiVersions: ['v1'], operations: ['CREATE'], resources: ['nothings'] }],
          },
        ],
      });
    const caBundle = btoa(member.certificateAuthority);
    await s.deploy(hooks(5));
    const injection = [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: caBundle }];
    await s.expectQuiet(() =>
      member.must('PATCH', hooks(5), injection, { 'content-type': 'application/json-patch+json' }),
    );
    await s.deploy(hooks(6));
    expect((await member.get(hooks(6))).webhooks).toMatchObject([{ timeoutSeconds: 6, clientConfig: { caBundle } }]);
    await s.expectQuiet();
  });

  test("what the member adds to a ServiceAccount's secrets is kept (simulated)", async () => {
    const s = scenario({ strategy });
    const account = make('v1', 'ServiceAccount', s.ns, 'app', { secrets: [{ name: 'ours' }] });
    const secrets = [{ name: 'ours' }, { name: 'app-token' }];
    await s.deploy(account);
    await s.expectQuiet(() => member.patch(asController(account), { secrets }));
    await s.deploy(relabelled(account));
    expect(await member.get(account)).toMatchObject({ metadata: { labels: { next: 'yes' } }, secrets });
  });

  test('a Job takes a label, and refuses a new pod template without running again', async () => {
    const s = scenario({ strategy });
    const task = job(s.ns, 'task:1');
    await s.deploy(task);
    const uid = await uidOf(task);
    await s.deploy(relabelled(task));
    expect(await s.failure(relabelled(job(s.ns, 'task:2')))).toMatch(/immutable field \(spec\.template/);
    expect(await member.get(task)).toMatchObject({ metadata: { uid, labels: { next: 'yes' } }, spec: task.spec });
  });

  test('a bound claim stays bound when it is relabelled (simulated)', async () => {
    const s = scenario({ strategy });
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, volumeName: '' };
    const claim = make('v1', 'PersistentVolumeClaim', s.ns, 'data', { spec });
    const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
    await s.deploy(claim);
    await member.patch(asController(claim), { metadata: { annotations }, spec: { volumeName: 'volume' } });
    await member.patch(asController(claim, '/status'), { status: { phase: 'Bound' } });
    await s.deploy(relabelled(claim));
    expect(await member.get(claim)).toMatchObject({
      metadata: { annotations, labels: { next: 'yes' }, finalizers: ['kubernetes.io/pvc-protection'] },
      spec: { volumeName: 'volume' },
      status: { phase: 'Bound' },
    });
  });

  test('a 900 KiB ConfigMap and a 700 KiB CRD are created, updated, and lose a key', async () => {
    const s = scenario({ strategy });
    const versions = (letter, extra) => [
      configMap(s.ns, 'large', { bulk: letter.repeat(900 * 1024), ...(extra && { extra: 'x' }) }),
      edited(widgetDefinition(`${s.ns}.example.com`), ({ spec }) => {
        spec.versions[0].schema.openAPIV3Schema.properties = {
          bulk: { type: 'string', description: letter.repeat(700 * 1024) },
          ...(extra && { extra: { type: 'string' } }),
        };
      }),
    ];
    for (const [map, definition] of [versions('a', true), versions('b', true), versions('b', false)]) {
      await s.deploy(map, definition);
      expect((await member.get(map)).data).toEqual(map.data);
      expect((await member.get(definition)).spec.versions).toEqual(definition.spec.versions);
    }
    await hub.remove(versions('b', false));
  });

  test('Recreate deletes nothing for an invalid edit, with or without an immutable change', async () => {
    const s = scenario({ strategy, onImmutableChange: 'Recreate' });
    const web = deployment(s.ns, 'web');
    await s.deploy(web);
    const uid = await uidOf(web);
    expect(await s.failure(deployment(s.ns, 'web', { replicas: -1 }))).toContain('spec.replicas');
    const both = edited(deployment(s.ns, 'web', { minReadySeconds: -1 }), ({ spec }) => {
      spec.selector.matchLabels = spec.template.metadata.labels = { app: 'other' };
    });
    expect(await s.failure(both)).toContain('spec.minReadySeconds');
    expect(s.verbs(web)).not.toContain('DELETE');
    expect(await uidOf(web)).toBe(uid);
  });

  test('a Deployment takes type: Recreate in spite of its defaulted rollingUpdate', async () => {
    const s = scenario({ strategy });
    const web = deployment(s.ns, 'web');
    await s.deploy(web);
    const uid = await uidOf(web);
    await s.deploy(deployment(s.ns, 'web', { strategy: { type: 'Recreate' } }));
    expect((await member.get(web)).spec.strategy).toEqual({ type: 'Recreate' });
    await s.deploy(web);
    expect(await member.get(web)).toMatchObject({ metadata: { uid }, spec: { strategy: { type: 'RollingUpdate' } } });
  });
});

test('a finished Job that its TTL removed is not created again, across a restart too (simulated)', async () => {
  const scenarios = [...writingStrategies, 'CreateOnly'].map((strategy) => scenario({ strategy }));
  const taskOf = (s) => job(s.ns, 'task:1', { ttlSecondsAfterFinished: 0 });
  const now = new Date().toISOString();
  const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
  const status = { startTime: now, completionTime: now, succeeded: 1, conditions };
  await Promise.all(
    scenarios.map(async (s) => {
      await s.deploy(taskOf(s));
      await member.patch(asController(taskOf(s), '/status'), { status });
      await member.must('DELETE', taskOf(s), { propagationPolicy: 'Background' });
      await vi.waitFor(async () => expect((await s.targetOf(taskOf(s))).health.reason).toMatch(/removed it/), 10_000);
    }),
  );
  await hub.restart();
  await hub.ready();
  await Promise.all(scenarios.map((s) => s.recheck()));
  expect(scenarios.map((s) => s.verbs(taskOf(s)))).toEqual(scenarios.map(() => ['APPLY']));
});

test('a member with an APIService that has no backend is Ready, and only Works of that group fail', async () => {
  const s = scenario({});
  const group = `${uniqueName()}.example.com`;
  const service = make('apiregistration.k8s.io/v1', 'APIService', undefined, `v1.${group}`, {
    spec: {
      group,
      version: 'v1',
      service: { namespace: s.ns, name: 'absent' },
      insecureSkipTLSVerify: true,
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  });
  await member.create(service);
  onTestFinished(() => member.delete(service));

  const [stuck, fine] = [widget(group, s.ns, 'w'), make('v1', 'LimitRange', s.ns, 'limits', { spec: { limits: [] } })];
  await s.submit(stuck, fine);
  await hub.settled([fine]);
  await expect.poll(async () => (await s.targetOf(stuck))?.message).toContain(`${group} is unavailable`);
  expect((await hub.client.status({ objects: [] })).clusters).toMatchObject([{ ready: 'True' }]);
});

describe('with two members', () => {
  const both = [member, second];
  const pair = (rules) => new Scenario(twoHub, proxy, rules);
  let twoHub;
  beforeAll(async () => {
    twoHub = await TestHub.start({ members: [proxy, second] });
    return () => twoHub.stop();
  });

  describe.concurrent.each(writingStrategies)('%s', (strategy) => {
    test('each keeps the address and node port that it allocated', async () => {
      const s = pair({ strategy });
      const service = (targetPort) =>
        make('v1', 'Service', s.ns, 'web', { spec: { type: 'NodePort', ports: [{ port: 80, targetPort }] } });
      const specs = () => Promise.all(both.map(async (cluster) => (await cluster.get(service(1))).spec));
      await s.deploy(service(8080));
      const before = await specs();
      await s.deploy(service(9090));
      expect(await specs()).toEqual(before.map((spec) => edited(spec, ({ ports }) => (ports[0].targetPort = 9090))));
      await s.expectQuiet();
    });

    test('each keeps its own service-account token (simulated)', async () => {
      const s = pair({ strategy });
      const token = withMetadata(make('v1', 'Secret', s.ns, 'token', { type: 'kubernetes.io/service-account-token' }), {
        annotations: { 'kubernetes.io/service-account.name': 'app' },
      });
      const dataOf = ({ name }) => ({ token: btoa(name) });
      await s.deploy(token);
      await s.expectQuiet(() =>
        Promise.all(both.map((cluster) => cluster.patch(asController(token), { data: dataOf(cluster) }))),
      );
      await s.deploy(relabelled(token));
      for (const cluster of both)
        expect(await cluster.get(token)).toMatchObject({
          metadata: { labels: { next: 'yes' } },
          data: dataOf(cluster),
        });
      await s.expectQuiet();
    });
  });
});
