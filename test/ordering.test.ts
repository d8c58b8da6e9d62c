import { expect, test } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  members,
  namespace,
  proxyForFile,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
} from './harness/index.ts';

const [member, lateMember] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });

/** Refuses every ConfigMap and Deployment in the namespace, since nothing runs behind its Service. */
function webhookBundle(ns) {
  const webhook = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: ns },
    webhooks: [
      {
        name: 'guard.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy: 'Fail',
        timeoutSeconds: 1,
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns } },
        rules: [
          { apiGroups: ['', 'apps'], apiVersions: ['v1'], operations: ['*'], resources: ['configmaps', 'deployments'] },
        ],
        clientConfig: { service: { namespace: ns, name: 'guard' } },
      },
    ],
  };
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'guard', namespace: ns },
    spec: { ports: [{ port: 443 }] },
  };
  const settings = Array.from({ length: 30 }, (_, index) => configMap(ns, `settings-${index}`));
  return { webhook, rest: [service, deployment(ns, 'guard'), ...settings] };
}

test('a Namespace and a CRD go before what needs them, whatever the order in the apply', async () => {
  const ns = uniqueName();
  const group = `${ns}.example.com`;
  const objects = [
    widget(group, ns, 'one'),
    configMap(ns, 'settings'),
    widgetDefinition(group),
    withMetadata(namespace(ns), { labels: { team: 'a' } }),
  ];
  const held = Promise.all([proxy.hold('PATCH', `/namespaces/${ns}?`), proxy.hold('PATCH', `/widgets.${group}`)]);

  await hub.client.apply(objects, { app: ns, to: 'all' });
  const [namespaceWrite, definitionWrite] = await held;
  expect((await hub.statusOf(objects[1])).targets).toMatchObject([
    { cluster: 'member1', state: 'Waiting', message: `It goes after Namespace/${ns}` },
  ]);
  await namespaceWrite.forward();
  await hub.settled([objects[1]]);
  expect((await hub.statusOf(objects[0])).targets[0].message).toBe(
    `It goes after CustomResourceDefinition/widgets.${group}`,
  );
  await definitionWrite.forward();
  await hub.settled(objects);
  expect((await member.get(namespace(ns))).metadata.labels.team).toBe('a');
  expect(await member.get(objects[0])).toBeDefined();
});

test('a Namespace and a CRD leave after what needs them, finalizers included', async () => {
  const ns = uniqueName();
  const group = `${ns}.example.com`;
  const resource = withMetadata(widget(group, ns, 'one'), { finalizers: ['example.com/slow'] });
  const objects = [namespace(ns), widgetDefinition(group), resource];
  await hub.deploy(objects, { app: ns, to: 'all' });

  await hub.client.delete({ app: ns });
  await expect
    .poll(async () => (await hub.statusOf(resource)).targets[0]?.message)
    .toContain('waits for example.com/slow');
  for (const container of objects.slice(0, 2))
    expect((await member.get(container)).metadata.deletionTimestamp).toBeUndefined();

  await member.patch(resource, { metadata: { finalizers: null } });
  await hub.settled(objects);
  expect(await member.get(widgetDefinition(group))).toBeUndefined();
  expect((await member.get(namespace(ns))).status.phase).toBe('Terminating');
});

test('an object that comes while its namespace is being removed is not lost with it', async () => {
  const ns = uniqueName();
  await hub.deploy([namespace(ns)], { app: ns, to: 'all' });
  const held = proxy.hold('DELETE', `/namespaces/${ns}`);
  await hub.client.delete({ app: ns });
  const deletion = await held;

  const newcomer = configMap(ns, 'newcomer');
  await hub.client.apply([newcomer], { app: `${ns}-other`, to: 'all' });
  await expect.poll(() => hub.statesOf(newcomer)).toEqual({ member1: 'Retrying' });
  await deletion.forward();
  await expect.poll(async () => (await hub.statusOf(newcomer)).targets[0].message).toContain('being terminated');
  expect(await member.get(newcomer)).toBeUndefined();
  await hub.remove([newcomer]);
});

test('a missing namespace is created, and a Namespace template can take it over later', async () => {
  const ns = uniqueName();
  await hub.deploy([configMap(ns, 'settings')], { app: ns, to: 'all' });
  const { uid } = (await member.get(namespace(ns))).metadata;
  await hub.deploy([withMetadata(namespace(ns), { labels: { team: 'a' } })], { app: ns });
  expect((await member.get(namespace(ns))).metadata).toMatchObject({ uid, labels: { team: 'a' } });
});

test.each(['Namespaced', 'Cluster'])(
  'a %s resource that is submitted before its CRD arrives unaided',
  async (scope) => {
    const app = uniqueName();
    const group = `${app}.example.com`;
    await hub.client.apply([widget(group, undefined, 'one')], { app, to: 'all', namespace: app });
    await expect
      .poll(async () => (await hub.statusOf(widget(group, app, 'one'))).targets)
      .toMatchObject([{ state: 'Waiting', message: expect.stringContaining('does not serve Widget') }]);

    await hub.client.apply([widgetDefinition(group, scope)], { app });
    const resource = widget(group, scope === 'Cluster' ? undefined : app, 'one');
    await hub.settled([resource, widget(group, app, 'one')]);
    expect(await member.get(resource)).toBeDefined();
  },
);

test('a webhook waits for a part of its bundle that failed, so that the correction gets in', async () => {
  const ns = uniqueName();
  const { webhook, rest } = webhookBundle(ns);
  const broken = deployment(ns, 'guard', { replicas: -1 });
  await hub.client.apply([webhook, rest[0], broken], { app: ns, to: 'all' });
  await expect.poll(() => hub.statesOf(broken)).toEqual({ member1: 'Failed' });
  expect((await hub.statusOf(webhook)).targets[0].message).toBe(`It goes after Deployment/${ns}/guard`);

  await hub.deploy([webhook, rest[0], rest[1]], { app: ns });
  expect(await member.get(webhook)).toBeDefined();
  await hub.remove([webhook]);
});

test('a webhook does not lock out its own bundle: on arrival, on a cluster that joins later, or on removal', async () => {
  const ns = uniqueName();
  const { webhook, rest } = webhookBundle(ns);
  await hub.deploy([webhook, ...rest], { app: ns, to: 'all' });
  await hub.join(lateMember);
  await expect.poll(() => hub.statesOf(webhook)).toEqual({ member1: 'Applied', member2: 'Applied' });
  await hub.settled(rest);
  const probe = () => member.call('POST', `/api/v1/namespaces/${ns}/configmaps?dryRun=All`, configMap(ns, 'probe'));
  await expect.poll(async () => (await probe()).body.message).toContain('failed calling webhook');

  await hub.remove([...rest, webhook]);
  for (const cluster of [member, lateMember])
    expect(await cluster.list(`/api/v1/namespaces/${ns}/configmaps`)).toEqual([]);
});
