import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatYaml } from '@flotilla/core';
import { expect, test } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  members,
  namespace,
  scratchFolder,
  secret,
  uniqueName,
} from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';

const [one, two, three] = members;
const hub = await hubForFile({ members: [] });
await Promise.all(members.map((member) => hub.join(member, { env: member === one ? 'staging' : 'prod' })));
await hub.ready();

// The tests tell one story, and run in order.
const ns = uniqueName();
const [web, settings] = [deployment(ns, 'web'), configMap(ns, 'settings')];
const login = (env) => secret(ns, 'login', { password: `password of ${env}` });
const overlay = (tag, ...resources) =>
  formatYaml({ resources: ['../../base', 'login.yaml', ...resources], images: [{ name: 'nginx', newTag: tag }] });
const folder = scratchFolder({
  'base/kustomization.yaml': formatYaml({ resources: ['namespace.yaml', 'web.yaml'] }),
  'base/namespace.yaml': formatYaml(namespace(ns)),
  'base/web.yaml': formatYaml(web),
  ...Object.fromEntries(
    ['staging', 'prod'].flatMap((env) => [
      [`overlays/${env}/kustomization.yaml`, overlay(env, 'settings.yaml')],
      [`overlays/${env}/login.yaml`, formatYaml(login(env))],
      [`overlays/${env}/settings.yaml`, formatYaml(settings)],
    ]),
  ),
});

const apply = (env, to = `env=${env}`) =>
  hub.run(['apply', '-k', join(folder, 'overlays', env), '--app', `shop-${env}`, '--to', to, '--prune', '--wait']);
const onMembers = (object, read) => Promise.all(members.map(async (member) => read(await member.get(object))));
const tags = () => onMembers(web, (live) => live?.spec.template.spec.containers[0].image.split(':')[1]);

test('a staging and a prod overlay go to their own clusters', async () => {
  expect(await outputOf(apply('staging'))).toContain(`4 copies applied on 1 cluster: ${one.name}`);
  expect(await outputOf(apply('prod'))).toContain(`8 copies applied on 2 clusters: ${two.name}, ${three.name}`);
  expect(await tags()).toEqual(['staging', 'prod', 'prod']);
  expect(await onMembers(login(), ({ data }) => atob(data.password))).toEqual(
    ['staging', 'prod', 'prod'].map((env) => `password of ${env}`),
  );

  const [status, applications] = await Promise.all(
    [['status'], ['get', 'applications']].map((args) => outputOf(hub.run(args))),
  );
  expect(status).toContain(`web has variants: shop-staging on ${one.name}; shop-prod on ${two.name}, ${three.name}`);
  expect(applications).toMatch(/shop-prod +4 +8\/8.*\nshop-staging +4 +4\/4/);
});

test('kubectl reads one variant, and cannot write it', async () => {
  const { metadata } = await hub.api.get(web);
  expect(metadata.annotations).toEqual({
    'flotilla.dev/variant': 'shop-prod',
    'flotilla.dev/variants': 'shop-staging',
  });
  const { stderr } = await kubectl(hub, ['scale', 'deployment/web', '-n', ns, '--replicas', '5']);
  expect(stderr).toMatch(/Forbidden.*shop-prod, shop-staging.*flotilla apply --app/);
});

test("an edit and a prune of staging write nothing to prod's clusters", async () => {
  const versions = () =>
    Promise.all([web, settings].map(async (object) => (await two.get(object)).metadata.resourceVersion));
  const before = await versions();
  writeFileSync(join(folder, 'overlays/staging/kustomization.yaml'), overlay('next'));
  expect(await outputOf(apply('staging'))).toContain(`ConfigMap/${ns}/settings released`);
  expect([await tags(), await onMembers(settings, Boolean)]).toEqual([
    ['next', 'prod', 'prod'],
    [false, true, true],
  ]);
  expect(await versions()).toEqual(before);
});

test('a cluster that would get two contents keeps what it has, and the wait says which two', async () => {
  expect(await errorOf(apply('staging', 'all'))).toContain(
    `Deployment/${ns}/web on ${two.name}: Held: it would get two contents, from shop-prod and from shop-staging`,
  );
  await outputOf(apply('staging'));
  expect(await tags()).toEqual(['next', 'prod', 'prod']);
});

test('an export and a backup each bring the variants back', async () => {
  const [backup, out] = [await hub.client.backup(), scratchFolder()];
  await outputOf(hub.run(['export', '--include-secrets', '--out', out]));
  const change = () => hub.deploy([deployment(ns, 'web', { image: 'nginx:later' })], { app: 'shop-prod' });

  await change();
  await outputOf(hub.run(['apply', '-R', '-f', out, '--wait']));
  expect(await tags()).toEqual(['next', 'prod', 'prod']);

  await change();
  await hub.client.restore(backup, { replace: true });
  await hub.client.resume({ all: true });
  await hub.settled([web]);
  expect(await tags()).toEqual(['next', 'prod', 'prod']);
});

test('a cluster that is relabelled keeps its objects and its Works, and deleting its old application takes nothing', async () => {
  const identity = async () => [(await one.get(web)).metadata.uid, await hub.workIdOf(web, one.name)];
  const before = await identity();
  await outputOf(hub.run(['label', 'cluster', one.name, 'env=prod', '--overwrite']));
  await outputOf(apply('prod'));
  await outputOf(hub.run(['delete', '--app', 'shop-staging', '--yes', '--wait']));
  expect([await tags(), await identity()]).toEqual([['prod', 'prod', 'prod'], before]);
});
