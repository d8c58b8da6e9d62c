import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringifyJson } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import {
  configMap,
  deployment,
  edited,
  hubForFile,
  members,
  namespace,
  overridePolicy,
  pathTo,
} from './harness/index.ts';
import { policy, scratchFolder, secret, uniqueName, widget, widgetDefinition, withMetadata } from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';
import { newToken } from './harness/tokens.ts';
import { expectSameAs } from './harness/same-as-real.ts';

const [one, two, real] = members;
const hub = await hubForFile({ members: [one, two] });
const { api } = hub;

const group = `${uniqueName()}.example.com`;
const definition = edited(widgetDefinition(group), ({ spec }) => {
  spec.versions[0].subresources = {
    scale: { specReplicasPath: '.spec.pool.size', statusReplicasPath: '.status.size' },
  };
});
await hub.deploy([definition], { app: 'widgets', to: 'all' });

const asInput = (objects) => ({ stdin: objects.map((object) => stringifyJson(object)).join('\n') });
const onMembers = async (object) => (await hub.settled([object]), Promise.all([one.get(object), two.get(object)]));

/** A namespace whose Deployments, ConfigMaps, Secrets and Widgets go to both members, and kubectl in it. */
async function inNamespace() {
  const ns = uniqueName();
  const resourceSelectors = [deployment(ns, ''), configMap(ns, ''), secret(ns, '', {}), widget(group, ns, '')].map(
    ({ apiVersion, kind }) => ({ apiVersion, kind }),
  );
  await Promise.all([api.create(policy(ns, 'all', [], { resourceSelectors })), real.create(namespace(ns))]);
  const start = (server, line, objects = [], options = {}) =>
    kubectl(server, ['-n', ns, ...(Array.isArray(line) ? line : line.split(' '))], { ...asInput(objects), ...options });
  return {
    ns,
    run: (line, ...objects) => start(hub, line, objects),
    /** Runs it against a real API server too, which must print the same and end with the same object. */
    both: async (object, line, { input = [object], ...options } = {}) => {
      const [ours, theirs] = await Promise.all([hub, real].map((server) => start(server, line, input, options)));
      expect([ours.code, ours.stdout], ours.stderr + theirs.stderr).toEqual([theirs.code, theirs.stdout]);
      await expectSameAs(real, api, object);
      return ours;
    },
  };
}

const withContainers = (object, ...containers) =>
  edited(object, ({ spec }) => (spec.template.spec.containers = containers));

test('apply and diff: a change merges with what others set, and a dry run stores nothing', async () => {
  const { ns, run, both } = await inNamespace();
  const env = [
    { name: 'A', value: '1' },
    { name: 'B', value: '2' },
  ];
  const first = withContainers(
    deployment(ns, 'web'),
    { name: 'app', image: 'app:1', env },
    { name: 'old', image: 'old:1' },
  );
  const second = withContainers(deployment(ns, 'web', { replicas: 1 }), { name: 'app', image: 'app:2', env: [env[1]] });

  await both(first, 'apply -f -');
  await both(first, 'set env deploy/web -c app THEIRS=1');
  expect(await run('diff -f -', first)).toMatchObject({ code: 0, stdout: '' });
  await hub.settled([first]);
  const diff = await run('diff -f -', second);
  expect(diff.code).toBe(1);
  expect(diff.stdout).toMatch(/^- +image: app:1\n(.*\n)*\+ +image: app:2$/m);
  expect(diff.stdout).not.toMatch(/^[-+] +(resourceVersion|observedGeneration|replicas|message):/m);
  await both(second, 'apply --dry-run=server -f -');
  await both(second, 'apply -f -');
  const { generation } = (await api.get(second)).metadata;
  await both(second, 'apply -f -');
  expect((await api.get(second)).metadata.generation).toBe(generation);

  for (const { metadata, spec } of await onMembers(second)) {
    expect(spec.template.spec.containers).toMatchObject([{ image: 'app:2', env: [env[1], { name: 'THEIRS' }] }]);
    expect(stringifyJson(metadata)).not.toMatch(/last-applied|kubectl/);
  }
  expect((await hub.workOf(second, one.name)).spec.workload.manifests[0].spec.replicas).toBe(1);
});

test('apply --server-side: takes over from client-side apply, conflicts, is forced, and removes dropped fields', async () => {
  const { ns, both } = await inNamespace();
  const version = (data) => configMap(ns, 'settings', data);
  await both(version({ a: '1', b: '1', c: '1' }), 'apply -f -');
  expect((await both(version({ a: '2', b: '1' }), 'apply --server-side -f -')).stderr).toBe('');
  expect((await api.get(version({}))).data).toEqual({ a: '2', b: '1' });

  await both(version({}), 'patch cm settings -p {"data":{"a":"theirs","d":"theirs"}}');
  const refused = await both(version({ a: '3' }), 'apply --server-side -f -');
  expect(refused.stderr).toContain('Apply failed with 1 conflict: conflict with "kubectl-patch": .data.a');
  await both(version({ a: '3' }), 'apply --server-side --force-conflicts -f -');
  for (const { data } of await onMembers(version({}))) expect(data).toEqual({ a: '3', d: 'theirs' });
});

test('flotilla apply is a field manager like any other', async () => {
  const { ns, run } = await inNamespace();
  const object = deployment(ns, 'web', { replicas: 2 });
  await outputOf(hub.runApply([object]));
  const changed = deployment(ns, 'web', { replicas: 3 });
  expect(await errorOf(run('apply --server-side -f -', changed))).toContain('conflict with "flotilla": .spec.replicas');
  await outputOf(run('apply --server-side --force-conflicts -f -', changed));
  expect((await hub.client.apply([object])).warnings[0]).toContain('replaces what kubectl set: spec.replicas');
});

test('apply takes a kustomization and a List, with policies, custom resources and 64-bit integers', async () => {
  const { ns, run } = await inNamespace();
  const folder = scratchFolder();
  writeFileSync(join(folder, 'web.json'), stringifyJson(deployment(ns, 'web')));
  writeFileSync(join(folder, 'kustomization.yaml'), 'resources: [web.json]\nimages: [{name: nginx, newTag: "9"}]\n');
  await outputOf(run(['apply', '-k', folder]));
  expect((await onMembers(deployment(ns, 'web')))[1].spec.template.spec.containers[0].image).toBe('nginx:9');

  const most = 9223372036854775807n;
  const list = (spec, priority) => ({
    apiVersion: 'v1',
    kind: 'List',
    items: [widget(group, ns, 'w', spec), policy(ns, 'p', [configMap(ns, 'x')], { priority })],
  });
  await outputOf(run('apply -f -', list({ dropped: 1, most }, 1)));
  expect(await outputOf(run('apply -f -', list({ most }, 2)))).toMatch(/w configured\n.*p configured/);
  expect((await onMembers(widget(group, ns, 'w')))[0].spec).toEqual({ most });
  expect((await run('apply -f -', list({}, 'high'))).stderr).toMatch(
    /The PropagationPolicy "p" is invalid: spec.priority/,
  );
});

test('create makes a namespace, a ConfigMap, a Secret, a Deployment and a generated name', async () => {
  const { ns, run, both } = await inNamespace();
  await both(configMap(ns, 'map'), 'create configmap map --from-literal=a=1');
  await both(secret(ns, 'key', {}), 'create secret generic key --from-literal=a=1');
  await both(deployment(ns, 'web'), 'create deployment web --image=app:1 --replicas=2 --port=80');
  expect((await both(configMap(ns, 'map'), 'create -f -')).stderr).toContain('AlreadyExists');
  expect(await outputOf(run(`create namespace ${ns}`))).toBe(`namespace/${ns} created\n`);
  const unnamed = withMetadata(configMap(ns, undefined), { generateName: 'x'.repeat(70) });
  expect(await outputOf(run('create -f -', unnamed))).toMatch(/^configmap\/x{58}\w{5} created/);
  for (const { spec } of await onMembers(deployment(ns, 'web'))) expect(spec.replicas).toBe(2);
});

test('replace, edit, patch, label, annotate, set image, scale and rollout restart reach every cluster', async () => {
  const { ns, run, both } = await inNamespace();
  const object = deployment(ns, 'web');
  await Promise.all([api.create(object), real.create(object)]);
  await both(deployment(ns, 'web', { minReadySeconds: 1 }), 'replace -f -');
  await both(object, 'edit deploy web', { env: { KUBE_EDITOR: 'sed -i s/nginx:1.27/nginx:edited/' } });
  for (const line of [
    'patch deploy web -p {"spec":{"template":{"spec":{"containers":[{"name":"side","image":"side:1"}]}}}}',
    'patch deploy web --type merge -p {"spec":{"minReadySeconds":2}}',
    'patch deploy web --type json -p [{"op":"replace","path":"/spec/replicas","value":2}]',
    'label deploy web tier=web',
    'annotate deploy web note=é',
    'set image deploy/web side=side:2',
    'scale deploy web --replicas=3',
    'scale deploy web --current-replicas=3 --replicas=4',
  ])
    expect((await both(object, line)).code).toBe(0);
  expect((await both(object, 'scale deploy web --current-replicas=3 --replicas=9')).code).toBe(1);
  await outputOf(run('scale deploy web --current-replicas=4 --replicas=0'));
  await outputOf(run('rollout restart deploy/web'));

  for (const copy of await onMembers(object)) {
    expect(copy.metadata).toMatchObject({ labels: { tier: 'web' }, annotations: { note: 'é' } });
    expect(copy.spec).toMatchObject({ replicas: 0, minReadySeconds: 2 });
    expect(copy.spec.template.spec.containers.map(({ image }) => image)).toEqual(['side:2', 'nginx:edited']);
    expect(copy.spec.template.metadata.annotations).toHaveProperty(['kubectl.kubernetes.io/restartedAt']);
  }
});

test('scale follows the scale subresource of a CRD, and stores a count that equals the default', async () => {
  const { ns, run } = await inNamespace();
  const objects = [
    widget(group, ns, 'w', { pool: { size: 3, kept: true } }),
    deployment(ns, 'web'),
    configMap(ns, 'map'),
  ];
  await hub.deploy(objects);
  await outputOf(run(`scale widgets.${group}/w --current-replicas=3 --replicas=5`));
  expect((await onMembers(objects[0]))[1].spec).toEqual({ pool: { size: 5, kept: true } });
  await outputOf(run('scale deploy/web --replicas=1'));
  await hub.settled(objects);
  expect((await hub.workOf(objects[1], one.name)).spec.workload.manifests[0].spec.replicas).toBe(1);

  const scale = `${pathTo(objects[1])}/scale`;
  expect(await api.get(scale)).toMatchObject({ kind: 'Scale', status: { selector: 'app=web' } });
  await expect(api.patch(scale, { spec: { replicas: -1 } })).rejects.toThrow('spec.replicas: must be a whole number');
  await expect(api.patch(`${pathTo(objects[2])}/scale`, {})).rejects.toThrow('has no scale subresource');
  const viewer = await newToken(hub, 'viewer');
  await expect(viewer.api.patch(scale, { spec: { replicas: 0 } })).rejects.toThrow('403');
  await expect((await newToken(hub, 'editor', ['other'])).api.get(scale)).rejects.toThrow('403');
});

test("a Secret's text can be read and patched as data, and what kubectl applied is hidden from viewers", async () => {
  const { ns, run } = await inNamespace();
  const object = secret(ns, 'key', { a: 'planted', b: 'planted', c: 'planted' });
  const rule = { overriders: { plaintext: [{ path: '/data/x', operator: 'add', value: 'planted' }] } };
  const override = overridePolicy(ns, 'o', [secret(ns, 'absent', {})], rule);
  await outputOf(run('apply -f -', object, override));
  await api.patch(override, { spec: overridePolicy(ns, 'o', [deployment(ns, 'absent')], { overriders: {} }).spec });
  expect(await outputOf(run('get secret key -o jsonpath={.data.a}'))).toBe(btoa('planted'));

  await outputOf(run('apply -f -', { ...secret(ns, 'key', { a: 'planted' }), data: { b: btoa('planted') } }));
  await api.patch(object, { data: { a: btoa('new') } });
  for (const { data } of await onMembers(object)) expect(data).toEqual({ a: btoa('new'), b: btoa('planted') });

  const viewer = await newToken(hub, 'viewer');
  const seen = [await viewer.api.get(object), await viewer.api.get(override), await hub.workOf(object, one.name)];
  expect(stringifyJson(seen)).not.toMatch(/planted|cGxhbnRlZA/);
});

describe('delete', () => {
  const labelled = (ns, name, labels = {}) => withMetadata(configMap(ns, name), { labels });
  const namesOn = async (server, ns) =>
    (await server.list(`/api/v1/namespaces/${ns}/configmaps`)).map(({ metadata }) => metadata.name).join('');

  test('by name, file, selector and --all removes just those, and a dry run nothing', async () => {
    const { ns, run } = await inNamespace();
    const objects = [labelled(ns, 'a'), labelled(ns, 'b'), labelled(ns, 'c', { old: 'yes' }), labelled(ns, 'd')];
    await hub.deploy(objects);
    for (const [line, left] of [
      ['delete cm --all --dry-run=server', 'abcd'],
      ['delete cm a', 'bcd'],
      ['delete -f -', 'cd'],
      ['delete cm -l old', 'd'],
      ['delete cm --all', ''],
    ]) {
      await outputOf(run(line, objects[1]));
      await hub.settled(objects);
      for (const server of [api, one, two]) expect(await namesOn(server, ns), line).toBe(left);
    }
  });

  test('with --cascade=orphan leaves the copies, and with foreground returns once they are gone', async () => {
    const { ns, run } = await inNamespace();
    const [kept, stuck, gone] = ['a', 'b', 'c'].map((name) => labelled(ns, name));
    await hub.deploy([kept, stuck, gone]);
    expect((await run('delete cm a --cascade=orphan')).stderr).toContain('its copies stay on the clusters');
    await outputOf(run('delete cm c --cascade=foreground'));
    for (const member of [one, two]) expect(await namesOn(member, ns)).toBe('ab');
    for (const { metadata } of await onMembers(kept)) expect(metadata.labels).toBeUndefined();

    await two.patch(stuck, { metadata: { finalizers: ['example.com/wait'] } });
    const reply = await api.call('DELETE', `${pathTo(stuck)}?timeoutSeconds=1`, { propagationPolicy: 'Foreground' });
    expect(reply).toMatchObject({ status: 504, body: { message: expect.stringContaining('member2 (Removing)') } });
    await two.patch(stuck, { metadata: { finalizers: null } });
  });

  test('of a namespace or a policy says what stays, and options that cannot be read delete nothing', async () => {
    const { ns, run } = await inNamespace();
    const object = labelled(ns, 'a');
    await hub.deploy([namespace(ns), object]);
    for (const options of [{ propagationPolicy: 'orphan' }, { dryRun: 'All' }, { preconditions: { uid: 1 } }, []])
      expect((await api.call('DELETE', object, options)).status).toBe(422);
    const { stderr } = await run(`delete ns/${ns} pp/all`);
    expect(stderr).toMatch(/Warning: Namespace.* its 2 objects .*\nWarning: .*what it placed stays on the clusters/);
    expect(await onMembers(object)).toMatchObject([object, object]);
  });

  test('by apply --prune is subject to the deletion brake', async () => {
    const { ns, run } = await inNamespace();
    const [kept, claim] = [labelled(ns, 'a', { set: ns }), withMetadata(volumeClaim(ns), { labels: { set: ns } })];
    await outputOf(run('apply -f -', kept, claim, policy(ns, 'claim', [claim])));
    await hub.settled([claim]);
    const pruned = await run(`apply --prune -l set=${ns} --prune-allowlist=core/v1/PersistentVolumeClaim -f -`, kept);
    expect(pruned.stderr).toContain('The deletion brake will hold 2 removals');
    await expect.poll(() => hub.statesOf(claim)).toEqual({ member1: 'Held', member2: 'Held' });
  });

  test('by replace --force makes a new object on each cluster', async () => {
    const { ns, run } = await inNamespace();
    const version = (value) => ({ ...configMap(ns, 'fixed', { value }), immutable: true });
    await hub.deploy([version('1')]);
    await outputOf(run('replace --force -f -', version('2')));
    expect(await onMembers(version('2'))).toMatchObject([version('2'), version('2')]);
  });
});

function volumeClaim(ns) {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace: ns }, spec };
}
