import { beforeAll, describe, expect, test, vi } from 'vitest';
import {
  deployment,
  edited,
  hubForFile,
  members,
  pathTo,
  proxyForFile,
  Scenario,
  uniqueName,
  widget,
  widgetDefinition,
  writingStrategies,
} from './harness/index.ts';

// No autoscaler or platform runs here. Their writes are simulated, under the names of their field managers.
const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });
const scenario = (rules = {}) => new Scenario(hub, proxy, rules);

const make = (apiVersion, kind, namespace, name, rest) => ({
  apiVersion,
  kind,
  metadata: { namespace, name },
  ...rest,
});
const patchAs = (manager, object, patch, subresource = '') =>
  member.patch(`${pathTo(object)}${subresource}?fieldManager=${manager}`, patch);
const scaleAs = (manager, object, replicas) => patchAs(manager, object, { spec: { replicas } }, '/scale');
const specOf = async (object) => (await member.get(object)).spec;
const replicasOf = async (object) => (await specOf(object)).replicas;

const autoscalerFor = ({ apiVersion, kind, metadata: { namespace, name } }) =>
  make('autoscaling/v2', 'HorizontalPodAutoscaler', namespace, name, {
    spec: { scaleTargetRef: { apiVersion, kind, name }, maxReplicas: 9 },
  });

const group = `${uniqueName()}.example.com`;
beforeAll(async () => {
  const scale = { specReplicasPath: '.spec.pool.size', statusReplicasPath: '.status.size' };
  await member.create(edited(widgetDefinition(group), ({ spec }) => (spec.versions[0].subresources = { scale })));
  const keda = edited(widgetDefinition('keda.sh'), ({ metadata, spec }) => {
    metadata.name = 'scaledobjects.keda.sh';
    spec.names = { kind: 'ScaledObject', plural: 'scaledobjects' };
  });
  // The agent looks for new kinds when it meets one that it does not know. It is not told of KEDA.
  await scenario().deploy(widget(group, uniqueName(), 'first'));
  await member.create(keda);
  await vi.waitUntil(() => member.get('/apis/keda.sh/v1/scaledobjects'), { timeout: 30_000 });
  return () => member.delete(keda);
});

test.each([
  ['a ScaledObject, just after KEDA was installed', 'ScaledObject', 'web', '/scale'],
  ["the autoscaler that has KEDA's name", 'HorizontalPodAutoscaler', 'keda-hpa-web', '/scale'],
  ['any autoscaler, if a controller wrote it', 'HorizontalPodAutoscaler', 'web', ''],
])('a zero stays beside %s', async (_, kind, name, subresource) => {
  const s = scenario();
  const web = deployment(s.ns, 'web', { replicas: 3 });
  await s.deploy(web);
  await member.create(
    kind === 'ScaledObject'
      ? make('keda.sh/v1', kind, s.ns, name, { spec: { scaleTargetRef: { name: 'web' } } })
      : edited(autoscalerFor(web), ({ metadata }) => (metadata.name = name)),
  );
  await s.expectQuiet(() => patchAs('idle-controller', web, { spec: { replicas: 0 } }, subresource));
});

describe.concurrent('replicas', () => {
  const orders = ['before', 'with', 'after'];
  test.each([
    ...writingStrategies.map((strategy) => [strategy, 'before']),
    ...orders.slice(1).map((order) => ['ServerSideApply', order]),
  ])('stay when they are dropped under %s, and the autoscaler comes %s that', async (strategy, order) => {
    const s = scenario({ strategy });
    const web = (spec) => deployment(s.ns, 'web', spec);
    const scalerFrom = (when) => (orders.indexOf(order) <= orders.indexOf(when) ? [autoscalerFor(web())] : []);
    await s.deploy(web({ replicas: 6 }), ...scalerFrom('before'));
    await s.deploy(web(), ...scalerFrom('with'));
    for (const image of ['v2', 'v3']) {
      await s.deploy(web({ image }), ...scalerFrom('after'));
      expect(await specOf(web())).toMatchObject({ replicas: 6, template: { spec: { containers: [{ image }] } } });
    }
    await s.expectQuiet(() => scaleAs('kube-controller-manager', web(), 8));
  });

  test("become the template's once a release has pruned the autoscaler", async ({ expect }) => {
    const ns = uniqueName();
    const web = (replicas) => deployment(ns, 'web', { replicas });
    await hub.deploy([web(6), autoscalerFor(web())], { app: ns, to: 'all' });
    await hub.deploy([web(2)], { app: ns, to: 'all', prune: true });
    await expect.poll(() => replicasOf(web()), { timeout: 20_000 }).toBe(2);
  });

  test('of a custom resource are found by its scale subresource', async () => {
    const s = scenario();
    const pool = (size, image) => widget(group, s.ns, 'pool', { pool: { size, image } });
    await s.deploy(pool(6, 'v1'), autoscalerFor(pool()));
    await s.deploy(pool(2, 'v2'));
    await s.deploy(pool(undefined, 'v3'));
    await s.deploy(pool(undefined, 'v4'));
    expect(await specOf(pool())).toEqual({ pool: { size: 6, image: 'v4' } });
  });

  test('leave zero and return to it beside an autoscaler, which is off at zero', async ({ expect }) => {
    const s = scenario();
    const web = (replicas) => deployment(s.ns, 'web', { replicas });
    await s.deploy(web(0), autoscalerFor(web()));
    await s.deploy(web(3));
    expect(await replicasOf(web())).toBe(3);

    await scaleAs('kubectl', web(), 0);
    await expect.poll(() => replicasOf(web())).toBe(3);

    await scaleAs('kube-controller-manager', web(), 5);
    await s.deploy(web(0));
    expect(await replicasOf(web())).toBe(0);
    await s.deploy(web(undefined));
    expect(await replicasOf(web())).toBe(1);
  });

  test('stay at a zero that KEDA chose, and leave one that the template did', async () => {
    const s = scenario();
    const web = (replicas, image) => deployment(s.ns, 'web', { replicas, image });
    const scaler = make('keda.sh/v1', 'ScaledObject', s.ns, 'web', { spec: { scaleTargetRef: { name: 'web' } } });
    await s.deploy(web(0), scaler);
    await s.deploy(web(3));
    expect(await replicasOf(web())).toBe(3);

    await s.expectQuiet(() => scaleAs('keda', web(), 0));
    for (const next of [web(3, 'v2'), web(4, 'v3'), web(undefined, 'v4'), web(undefined, 'v5')]) {
      await s.deploy(next);
      expect(await replicasOf(web())).toBe(0);
    }
  });
});

describe.concurrent.each(['ServerSideApply', 'Update'])('what a platform adds (simulated), under %s', (strategy) => {
  test("OpenShift's pull secret outlasts releases and repairs", async ({ expect }) => {
    const s = scenario({ strategy });
    const named = (...names) => names.map((name) => ({ name }));
    const account = (names, labels?) =>
      edited(make('v1', 'ServiceAccount', s.ns, 'app', { imagePullSecrets: names && named(...names) }), (object) => {
        object.metadata.labels = labels;
      });
    const secrets = async () => (await member.get(account())).imagePullSecrets.map(({ name }) => name);
    const theirs = 'app-dockercfg-x7k2p';
    await s.deploy(account(['ours']));
    const added = { imagePullSecrets: named('ours', theirs), secrets: named(theirs) };
    await s.expectQuiet(() => patchAs('openshift-controller-manager', account(), added));

    await s.deploy(account(['next']));
    expect(await secrets()).toEqual(['next', theirs]);
    await patchAs('kubectl-edit', account(), { imagePullSecrets: named('next', theirs, 'by-hand') });
    await expect.poll(secrets).toEqual(['next', theirs]);

    await s.deploy(account());
    await s.deploy(account(undefined, { release: '4' }));
    expect(await member.get(account())).toMatchObject({ imagePullSecrets: named(theirs), secrets: named(theirs) });
    await s.expectQuiet();
  });

  test("AKS's part of a webhook's selector stays, and a person's goes", async ({ expect }) => {
    const s = scenario({ strategy });
    const hooks = (team) =>
      make('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', undefined, s.ns, {
        webhooks: [
          {
            name: `${s.ns}.example.com`,
            admissionReviewVersions: ['v1'],
            sideEffects: 'None',
            clientConfig: { url: 'https://127.0.0.1:1/' },
            namespaceSelector: { matchLabels: { team } },
          },
        ],
      });
    const selector = async () => (await member.get(hooks())).webhooks[0].namespaceSelector;
    const exclude = async (manager, ...matchExpressions) => {
      const { webhooks } = await member.get(hooks());
      webhooks[0].namespaceSelector.matchExpressions = matchExpressions;
      await patchAs(manager, hooks(), { webhooks });
    };
    const theirs = { key: 'kubernetes.azure.com/managedby', operator: 'NotIn', values: ['aks'] };
    await s.deploy(hooks('a'));
    await s.expectQuiet(() => exclude('admissionsenforcer', theirs));

    await s.deploy(hooks('b'));
    const wanted = { matchLabels: { team: 'b' }, matchExpressions: [theirs] };
    expect(await selector()).toEqual(wanted);
    await exclude('kubectl-edit', theirs, { key: 'exempt', operator: 'DoesNotExist' });
    await expect.poll(selector).toEqual(wanted);
    await s.expectQuiet();
  });

  test('a claim that k3s has bound stays bound', async () => {
    const s = scenario({ strategy });
    const claim = (blanks, release) =>
      make('v1', 'PersistentVolumeClaim', s.ns, 'data', {
        metadata: { namespace: s.ns, name: 'data', labels: { release } },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, ...blanks },
      });
    const bound = { volumeName: 'pvc-1', storageClassName: 'local-path' };
    await s.deploy(claim({ volumeName: '' }, '1'));
    await s.expectQuiet(() => patchAs('k3s', claim(), { spec: bound }));
    await s.deploy(claim({ volumeName: '' }, '2'));
    await s.deploy(claim({}, '3'));
    await s.deploy(claim({}, '4'));
    expect(await member.get(claim())).toMatchObject({ metadata: { labels: { release: '4' } }, spec: bound });
  });
});

test('what was left to others stays after a restart of the agent', async () => {
  const s = scenario();
  const [ours, theirs] = ['ours', 'theirs'].map((key) => ({ key, operator: 'Exists' }));
  const cache = (spec) =>
    edited({ ...deployment(s.ns, 'cache', { serviceName: 'cache', ...spec }), kind: 'StatefulSet' }, (object) => {
      object.spec.template.spec.tolerations = [ours];
    });
  const tolerating = { template: { spec: { tolerations: [ours, theirs] } } };
  await s.deploy(cache({ replicas: 6 }));
  await patchAs('node-pool-controller', cache(), { spec: tolerating });
  await s.deploy(cache({ image: 'v2' }));

  await hub.restart();
  await hub.ready();
  await s.deploy(cache({ image: 'v3' }));
  expect(await specOf(cache())).toMatchObject({ replicas: 6, ...tolerating });
});
