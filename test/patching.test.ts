import { describe, expect, test, vi } from 'vitest';
import { configMap, deployment, edited, hubForFile, members, namespace, pathTo, uniqueName } from './harness/index.ts';
import { widget, widgetDefinition } from './harness/index.ts';
import { expectSameAs } from './harness/same-as-real.ts';

/* Each request goes to the hub and to a real API server, which must answer alike and end with the same object. */

const [real] = members;
const { api } = await hubForFile();
const ns = uniqueName();
const group = `${ns}.example.com`;

const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const definition = edited(widgetDefinition(group), ({ spec: { versions } }) => {
  const items = { ...open, required: ['id'], properties: { id: { type: 'string' } } };
  const properties = {
    keyed: { type: 'array', items, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['id'] },
    set: { type: 'array', items: { type: 'string' }, 'x-kubernetes-list-type': 'set' },
    whole: { ...open, 'x-kubernetes-map-type': 'atomic' },
  };
  versions[0].schema.openAPIV3Schema = { type: 'object', properties: { spec: { ...open, properties } } };
  versions[0].subresources = { scale: { specReplicasPath: '.spec.pool.size', statusReplicasPath: '.status.size' } };
});
await Promise.all([real.create(namespace(ns)), real.create(definition), api.create(definition)]);
await vi.waitFor(() => real.list(`/apis/${group}/v1/widgets`), { timeout: 20_000 });

const types = {
  strategic: 'application/strategic-merge-patch+json',
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

/** Gives the hub's reply. */
async function send(object, type, body, { manager = 'patcher', force = false, suffix = '' } = {}) {
  const url = `${pathTo(object)}${suffix}?fieldManager=${manager}${force ? '&force=true' : ''}`;
  const [ours, theirs] = await Promise.all(
    [api, real].map((server) => server.call('PATCH', url, body, { 'content-type': types[type] })),
  );
  const outcome = ({ status }) => (status < 300 || status === 409 ? status : 'refused');
  expect(outcome(ours), `${ours.body.message} / ${theirs.body.message}`).toBe(outcome(theirs));
  await expectSameAs(real, api, object);
  return ours;
}

const create = (object) => Promise.all([api.create(object), real.create(object)]);
const variables = (...names) => names.map((name) => ({ name, value: name }));
const inPod = (spec) => ({ spec: { template: { spec } } });
const inApp = (fields) => inPod({ containers: [{ name: 'app', ...fields }] });

function web(change = (_pod, _object) => {}) {
  return edited(deployment(ns, uniqueName(), { replicas: 2 }), (object) => {
    Object.assign(object.metadata, { labels: { a: '1' }, finalizers: ['a.io/x', 'a.io/y', 'a.io/z'] });
    object.spec.strategy = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 2 } };
    const pod = object.spec.template.spec;
    const ports = [{ containerPort: 53 }, { containerPort: 53, protocol: 'UDP' }, { containerPort: 80 }];
    Object.assign(pod.containers[0], { args: ['x', 'y'], env: variables('A', 'B', 'C'), ports });
    pod.containers.push({ name: 'proxy', image: 'proxy:1' });
    pod.volumes = [{ name: 'data', emptyDir: {} }];
    change(pod, object);
  });
}

describe('a strategic merge patch', () => {
  const order = (...names) => ({ '$setElementOrder/env': names.map((name) => ({ name })) });
  test.each([
    ['changes one item', inApp({ image: 'nginx:2' })],
    ['adds an item', inPod({ containers: [{ name: 'new', image: 'new:1', command: null }] })],
    ['adds and changes items', inApp({ env: variables('C', 'N', 'B') })],
    ['replaces a list that has no key', inApp({ args: ['z'] })],
    ['removes by null', { metadata: { labels: { a: null } }, ...inApp({ args: null, absent: null }) }],
    ['deletes an item', inApp({ env: [{ name: 'B', $patch: 'delete' }] })],
    ['deletes the last item', inPod({ volumes: [{ name: 'data', $patch: 'delete' }] })],
    ['deletes from no list', inPod({ initContainers: [{ name: 'a', $patch: 'delete' }] })],
    ['replaces a list', inApp({ env: [{ $patch: 'replace' }, ...variables('N')] })],
    ['replaces a map', { metadata: { labels: { $patch: 'replace', b: '2' } } }],
    ['deletes a map', { metadata: { labels: { $patch: 'delete' } } }],
    ['orders items', inApp(order('C', 'A', 'B'))],
    ['orders some items, and adds one', inApp({ ...order('C', 'N', 'A'), env: variables('N') })],
    ['leaves ports that share a number', inApp({ ports: [{ containerPort: 80, name: 'http' }] })],
    ['retains keys', { spec: { strategy: { $retainKeys: ['type'], type: 'Recreate' } } }],
    [
      'retains keys of an item',
      inPod({ volumes: [{ $retainKeys: ['name', 'secret'], name: 'data', secret: { secretName: 's' } }] }),
    ],
    ['adds to a list of values', { metadata: { finalizers: ['a.io/n', 'a.io/y'] } }],
    ['deletes from a list of values', { metadata: { '$deleteFromPrimitiveList/finalizers': ['a.io/y'] } }],
    ['orders a list of values', { metadata: { '$setElementOrder/finalizers': ['a.io/z', 'a.io/x'] } }],
    ['keeps a 64-bit integer', inPod({ terminationGracePeriodSeconds: 9007199254740993n })],
  ])('%s', async (_, patch) => {
    const object = web();
    await create(object);
    expect((await send(object, 'strategic', patch)).status).toBe(200);
  });

  test.each([
    [inPod({ containers: [{ image: 'x' }] }), 'spec.template.spec.containers: each item needs its merge key, name'],
    [{ spec: { $patch: 'shuffle' } }, '$patch must be replace or delete'],
    [{ spec: { strategy: { $retainKeys: ['rollingUpdate'], type: 'Recreate' } } }, '$retainKeys does not list'],
    [inApp({ '$setElementOrder/env': 'A' }), 'must be a list'],
    [[], '--type json'],
  ])('is refused if malformed: %j', async (patch, message) => {
    const object = web();
    await create(object);
    expect((await send(object, 'strategic', patch)).body.message).toContain(message);
  });
});

test.each([
  [200, { op: 'add', path: '/spec/list/-', value: 3 }, { op: 'remove', path: '/spec/list/0' }],
  [200, { op: 'replace', path: '/spec/list/-1', value: 9223372036854775807n }],
  [200, { op: 'replace', path: '/spec/absent', value: 1 }],
  [
    200,
    { op: 'move', from: '/spec/a~1b', path: '/spec/moved' },
    { op: 'copy', from: '/spec/list', path: '/spec/copy' },
  ],
  [200, { op: 'test', path: '/spec/list', value: [1, 2] }, { op: 'test', path: '/spec/absent', value: null }],
  [422, { op: 'add', path: '/spec/x', value: 1 }, { op: 'test', path: '/spec/list/0', value: 2 }],
  [422, { op: 'remove', path: '/spec/absent' }],
  [422, { op: 'add', path: '/spec/absent/x', value: 1 }],
  [422, { op: 'replace', path: '/spec/list/2', value: 1 }],
  [422, { op: 'swap', path: '/spec' }],
  [422, ...Array.from({ length: 40 }, (_, n) => ({ op: 'copy', from: '/spec', path: `/spec/${n}` }))],
  [400, { op: 'replace', path: '/metadata/name', value: 'other' }],
  [409, { op: 'replace', path: '/metadata/resourceVersion', value: '1' }],
])('JSON patch %# is answered with %i', async (status, ...operations) => {
  const object = widget(group, ns, uniqueName(), { list: [1, 2], 'a/b': { c: 1 } });
  await create(object);
  expect((await send(object, 'json', operations)).status).toBe(status);
});

describe('a server-side apply', () => {
  const part = ({ apiVersion, kind, metadata: { name } }, fields) => ({
    apiVersion,
    kind,
    ...fields,
    metadata: { name, ...fields.metadata },
  });
  const apply = (object, manager, fields?, force = false) =>
    send(object, 'apply', fields ? part(object, fields) : object, { manager, force });

  test('creates, changes nothing when repeated, and removes what its manager drops', async () => {
    const object = web();
    const created = await apply(object, 'ci');
    expect(created.status).toBe(201);
    expect(await apply(object, 'ci')).toEqual({ ...created, status: 200 });
    await apply(object, 'mesh', inApp({ env: variables('B', 'M'), workingDir: '/' }));
    const smaller = edited(object, ({ metadata, spec }) => {
      for (const field of ['labels', 'finalizers']) delete metadata[field];
      delete spec.strategy;
      spec.template.spec = { containers: [{ name: 'app', image: 'nginx:2', env: variables('N', 'A') }] };
    });
    const { body } = await apply(smaller, 'ci');
    expect(body.spec.template.spec.containers[0].env.map(({ name }) => name).sort()).toEqual(['A', 'B', 'M', 'N']);
    await apply(object, 'mesh', {});
  });

  test('conflicts with the owners of what it changes, until it is forced', async () => {
    const object = web();
    await apply(object, 'ci');
    await send(object, 'strategic', inApp({ image: 'nginx:2' }), { manager: 'ann' });
    await send(object, 'merge', { spec: { replicas: 5 } }, { manager: 'bob', suffix: '/scale' });
    const { body } = await apply(object, 'ci');
    expect(body.message).toBe(
      'Apply failed with 2 conflicts:\n- conflict with "ann": .spec.template.spec.containers[name=app].image\n- conflict with "bob" with subresource "scale": .spec.replicas',
    );
    expect(body.details.causes[1]).toMatchObject({ reason: 'FieldManagerConflict', field: '.spec.replicas' });
    expect((await apply(object, 'ci', undefined, true)).body.metadata.managedFields).toHaveLength(1);
  });

  test('shares a field with whoever gives it the same value', async () => {
    const object = configMap(ns, uniqueName(), { a: '1', b: '1' });
    await create(object);
    await apply(object, 'one', { data: { a: '1', c: '1' } });
    await apply(object, 'two', { data: { c: '1' } });
    expect((await apply(object, 'one', { data: { c: '2' } })).status).toBe(409);
    expect((await apply(object, 'one', {})).body.data).toEqual({ a: '1', b: '1', c: '1' });
    expect((await apply(object, 'two', { data: null })).body.data).toEqual({ a: '1', b: '1' });
  });

  test('removes an item that its manager drops, though another has edited it', async () => {
    const object = web();
    await apply(object, 'ci');
    await send(object, 'strategic', inPod({ containers: [{ name: 'proxy', image: 'proxy:2' }] }));
    await apply(
      edited(object, ({ spec }) => spec.template.spec.containers.pop()),
      'ci',
    );
  });

  test('removes a map that it leaves empty, unless it applies that', async () => {
    const object = web((pod) => {
      pod.containers[0].livenessProbe = { exec: { command: ['a'] } };
      pod.volumes[0].emptyDir.medium = 'Memory';
    });
    await create(object);
    await apply(object, 'ci', inApp({ livenessProbe: { exec: { command: ['b'] } } }), true);
    const url = `${pathTo(object)}?fieldManager=ci&force=true`;
    const applyHere = (fields) => api.must('PATCH', url, part(object, fields), { 'content-type': types.apply });
    await applyHere(inPod({ volumes: [{ name: 'data', emptyDir: { medium: '' } }] }));
    const { containers, volumes } = (await applyHere(inPod({ volumes: [{ name: 'data', emptyDir: {} }] }))).spec
      .template.spec;
    expect(containers[0]).not.toHaveProperty('livenessProbe');
    expect(volumes).toEqual([{ name: 'data', emptyDir: {} }]);
  });

  test('leaves alone items that share a key, and refuses to apply such', async () => {
    const object = web((pod) => pod.containers[0].env.push({ name: 'A', value: 'again' }));
    await create(object);
    await apply(object, 'one', inApp({ env: variables('N') }));
    await apply(object, 'one', inApp({}));
    expect((await apply(object, 'two')).body.message).toContain('[name=A] is there twice');
  });

  test("follows a CRD's list and map types", async () => {
    const object = widget(group, ns, uniqueName());
    const most = 9223372036854775807n;
    const first = {
      keyed: [{ id: 'a', most }, { id: 'b' }],
      set: ['x', 'y'],
      whole: { a: 1 },
      free: { list: [1], a: 1 },
    };
    await apply(object, 'one', { spec: first });
    await apply(object, 'two', { spec: { keyed: [{ id: 'c' }, { id: 'a', m: 2 }], set: ['z', 'x'], free: { b: 1 } } });
    for (const spec of [{ whole: { b: 1 } }, { free: { list: [2] } }, { keyed: [{ id: 'a', most: most - 1n }] }])
      expect((await apply(object, 'three', { spec })).status).toBe(409);
    await apply(object, 'one', { spec: { set: ['y'] } });
    await send(object, 'merge', { spec: { pool: { size: 1 } } });
    expect((await send(object, 'merge', { spec: { replicas: 4 } }, { suffix: '/scale' })).body.spec.replicas).toBe(4);
  });

  test('takes a cleared record to mean that everything has an owner', async () => {
    const object = configMap(ns, uniqueName(), { a: '1' });
    await apply(object, 'one');
    const { body } = await send(object, 'merge', { metadata: { managedFields: [{}] } });
    expect(body.metadata).not.toHaveProperty('managedFields');
    expect((await apply(object, 'one', { data: { a: '2' } })).body.message).toContain('before-first-apply');
  });

  test.each([
    [{ metadata: { name: 'other' } }, 'not what the URL names'],
    [{ metadata: { namespace: 'other' } }, 'not what the URL names'],
    [{ kind: 'Secret' }, 'not what the URL names'],
    [{ kind: undefined }, 'an apiVersion and a kind'],
    [{ metadata: { managedFields: [{ manager: 'x' }] } }, 'must be left out'],
    [{ metadata: { uid: 'gone' } }, 'does not exist'],
  ])('is refused with %j', async (fields, message) => {
    expect((await apply(configMap(ns, uniqueName()), 'one', fields)).body.message).toContain(message);
  });
});
