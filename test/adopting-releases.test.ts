import { stringifyJson } from '@flotilla/core';
import { findPrograms } from '@flotilla/sandbox';
import { describe, expect, test } from 'vitest';
import {
  configMap,
  deployment,
  edited,
  hubForFile,
  members,
  namespace,
  pathTo,
  proxyForFile,
} from './harness/index.ts';
import { scratchFolder, secret, start, uniqueName, withMetadata } from './harness/index.ts';
import { outputOf } from './harness/programs.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const [hub, programs] = await Promise.all([hubForFile({ members: [proxy] }), findPrograms(['helm'])]);
const home = scratchFolder();

const helm = (ns, args, env) =>
  start(programs.helm, [...args, '--namespace', ns], { env: { HOME: home, KUBECONFIG: member.kubeconfig, ...env } })
    .ended;
const isHelm3 = (await outputOf(helm('default', ['version', '--short']))).startsWith('v3');

/** As charts do, it leaves the namespace to the release. */
const chartOf = (...objects) =>
  scratchFolder({
    'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
    'templates/all.yaml': objects
      .map((object) => stringifyJson(withMetadata(object, { namespace: undefined })))
      .join('\n---\n'),
  });

const web = (ns, ...names) =>
  edited(deployment(ns, 'web'), ({ spec }) => {
    spec.template.spec.containers[0].env = names.map((name) => ({ name, value: '1' }));
  });
const variablesOn = async (object) =>
  (await member.get(object)).spec.template.spec.containers[0].env.map(({ name }) => name);
const addVariable = (object, name) =>
  member.must('PATCH', object, [{ op: 'add', path: '/spec/template/spec/containers/0/env/-', value: { name } }], {
    'content-type': 'application/json-patch+json',
  });
const adoption = (app) => ({ app, to: 'all', adopt: true });
const recordsIn = (ns) => member.list(`/api/v1/namespaces/${ns}/secrets?labelSelector=owner=helm`);

describe.concurrent('a Helm release', () => {
  test.each([
    ['that Helm wrote its own way', [], {}],
    [
      'written client-side and recorded in ConfigMaps',
      isHelm3 ? [] : ['--server-side=false'],
      { HELM_DRIVER: 'configmap' },
    ],
  ])('%s loses what the manifest lacks, and can no longer delete the adopted objects', async (_, flags, env) => {
    const ns = uniqueName();
    const notAdopted = configMap(ns, 'stays-with-helm');
    const chart = chartOf(web(ns, 'KEPT', 'LACKING'), secret(ns, 'login', { kept: 'a', lacking: 'b' }), notAdopted);
    await outputOf(helm(ns, ['install', 'shop', chart, '--create-namespace', ...flags], env));
    await outputOf(helm(ns, ['upgrade', 'shop', chart, ...flags], env));
    await addVariable(web(ns), 'THEIRS');
    const ours = [web(ns, 'KEPT'), secret(ns, 'login', { kept: 'a' })];

    const records = await recordsIn(ns);
    const { changes } = (await hub.client.plan(ours, adoption(ns))).clusters[0];
    expect(changes.find(({ name }) => name === 'web')).toMatchObject({
      action: 'adopt',
      note: `It is taken out of the Helm release ${ns}/shop`,
      diff: expect.arrayContaining([
        { field: 'spec.template.spec.containers[name=app].env[name=LACKING]', before: { name: 'LACKING', value: '1' } },
      ]),
    });
    expect(await recordsIn(ns)).toEqual(records);

    await hub.deploy(ours, adoption(ns));
    expect(await variablesOn(ours[0])).toEqual(['KEPT', 'THEIRS']);
    expect((await member.get(ours[1])).data).toEqual({ kept: btoa('a') });

    const adopted = await Promise.all(ours.map((object) => member.get(object)));
    expect((await helm(ns, ['upgrade', 'shop', chart, ...flags], env)).stderr).toContain('cannot be imported');
    await outputOf(helm(ns, ['rollback', 'shop', '1'], env));
    await outputOf(helm(ns, ['uninstall', 'shop'], env));
    expect(await member.get(notAdopted)).toBeUndefined();
    expect(await Promise.all(ours.map((object) => member.get(object)))).toEqual(adopted);

    await hub.remove(ours);
    expect(await Promise.all(ours.map((object) => member.get(object)))).toEqual([undefined, undefined]);
  });

  test("that is adopted whole keeps a chart's keep mark, and its uninstall takes no Namespace and runs no teardown", async () => {
    const [ns, releases] = [uniqueName(), uniqueName()];
    const data = configMap(ns, 'data');
    const teardown = withMetadata(configMap(releases, 'teardown'), { annotations: { 'helm.sh/hook': 'pre-delete' } });
    const objects = [
      namespace(ns),
      withMetadata(data, { annotations: { 'helm.sh/resource-policy': 'keep' } }),
      teardown,
    ];
    const chart = scratchFolder({
      'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
      'templates/all.yaml': objects.map((object) => stringifyJson(object)).join('\n---\n'),
    });
    await outputOf(helm(releases, ['install', 'shop', chart, '--create-namespace']));

    await hub.deploy([data], adoption(ns));
    await outputOf(helm(releases, ['uninstall', 'shop']));
    expect((await member.get(namespace(ns))).metadata.deletionTimestamp).toBeUndefined();
    expect(await member.get(teardown)).toBeUndefined();
    await hub.remove([data]);
    expect(await member.get(data)).toBeDefined();
  });

  test('whose record Flux (simulated) keeps in another namespace lets go too', async () => {
    const [ns, flux] = [uniqueName(), uniqueName()];
    const object = configMap(ns, 'settings');
    const labelled = withMetadata(object, { labels: { 'helm.toolkit.fluxcd.io/namespace': flux } });
    await outputOf(helm(ns, ['install', 'shop', chartOf(labelled), '--create-namespace']));
    const [record] = await recordsIn(ns);
    await member.create(namespace(flux));
    await member.create({
      ...secret(),
      ...record,
      metadata: { namespace: flux, name: record.metadata.name, labels: record.metadata.labels },
    });
    await member.delete(`/api/v1/namespaces/${ns}/secrets/${record.metadata.name}`);

    await hub.deploy([object], adoption(ns));
    expect(await outputOf(helm(flux, ['get', 'manifest', 'shop']))).not.toContain('ConfigMap');
  });

  test('is left whole by an adoption that is refused, and is left even if its records cannot be written at first (simulated)', async ({
    expect,
  }) => {
    const ns = uniqueName();
    const object = web(ns, 'KEPT');
    await outputOf(helm(ns, ['install', 'shop', chartOf(object), '--create-namespace']));
    const records = await recordsIn(ns);
    await hub.client.apply([edited(object, ({ spec }) => (spec.minReadySeconds = -1))], adoption(ns));
    await expect.poll(() => hub.statesOf(object)).toEqual({ [member.name]: 'Failed' });
    expect(await recordsIn(ns)).toEqual(records);

    const end = proxy.intercept('PATCH', `${ns}/secrets/sh.helm`, ({ refuse }) => refuse(503, 'Not now'));
    await hub.client.apply([object], adoption(ns));
    await expect.poll(() => hub.statesOf(object)).toEqual({ [member.name]: 'Retrying' });
    end();
    await hub.settled([object]);
    expect(await outputOf(helm(ns, ['get', 'manifest', 'shop']))).not.toContain('Deployment');
  });
});

test.concurrent.each([
  ['argocd-controller', { annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/web' } }],
  ['kustomize-controller', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'shop' } }],
  ['helm-controller', { labels: { 'helm.toolkit.fluxcd.io/name': 'shop' } }],
  ['kubectl', { labels: { 'applyset.kubernetes.io/part-of': 'shop' } }],
])('adoption ends the claim of %s (simulated by its apply), and drops what only it applied', async (manager, claim) => {
  const ns = uniqueName();
  const object = web(ns, 'KEPT');
  await member.create(namespace(ns));
  await member.must(
    'PATCH',
    `${pathTo(object)}?fieldManager=${manager}`,
    withMetadata(web(ns, 'KEPT', 'LACKING'), claim),
    {
      'content-type': 'application/apply-patch+yaml',
    },
  );
  await addVariable(object, 'THEIRS');

  await hub.deploy([object], adoption(ns));
  expect(await variablesOn(object)).toEqual(['KEPT', 'THEIRS']);
  const { labels, annotations } = (await member.get(object)).metadata;
  expect(Object.keys({ ...labels, ...annotations }).filter((key) => !key.startsWith('flotilla.dev/'))).toEqual([]);
});
