import { HubClient } from '@flotilla/client';
import { hubKinds, kinds, parseJson, refOf, stringifyJson } from '@flotilla/core';
import { fetch } from 'undici';
import { describe, expect, test } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  members,
  pathTo,
  policy,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
} from './harness/index.ts';
import { kubectl, outputOf } from './harness/programs.ts';

const [member] = members;
const hub = await hubForFile({ members: [member] });
const { api, client } = hub;

const group = `${uniqueName()}.example.com`;
const definition = widgetDefinition(group);
definition.spec.versions.push({ ...definition.spec.versions[0], name: 'v2', storage: false });
await hub.deploy([definition], { app: 'widgets', to: 'all' });

const collectionOf = (object) => pathTo(object, { collection: true });
const namesOf = (items) => items.map(({ metadata }) => metadata.name);
const mergePatch = { 'content-type': 'application/merge-patch+json' };
const failure = (code, reason, message = '') => ({
  status: code,
  body: { kind: 'Status', status: 'Failure', code, reason, message: expect.stringContaining(message) },
});

/** The events of a watch, up to the first that `isLast`. */
async function watchUntil(kind, options, isLast) {
  const events = [];
  for await (const event of client.watch(kind, { ...options, signal: AbortSignal.timeout(30_000) }))
    if (events.push(event) && isLast(event)) return events;
  throw new Error(`The watch ended after ${stringifyJson(events)}`);
}

const told = (events) => events.map(({ type, object }) => `${type} ${object.metadata.name}`);

test.each([
  ['GET', '/api'],
  ['GET', '/api/v1/secrets?watch=1'],
  ['GET', '/metrics'],
  ['GET', '/healthz/../api/v1/secrets'],
  ['POST', '/flotilla/v1/apply'],
  ['DELETE', '/api/v1/namespaces/a/configmaps/b'],
])('%s %s needs the token', async (method, path) => {
  for (const authorization of ['', 'Bearer', `Bearer ${api.token}x`, `Basic ${api.token}`])
    expect(await api.call(method, path, undefined, { authorization })).toMatchObject(failure(401, 'Unauthorized'));
});

test.each(['/healthz', '/readyz'])('%s needs no token', async (path) => {
  expect(await api.call('GET', path, undefined, { authorization: '' })).toEqual({ status: 200, body: 'ok' });
});

test('discovery lists built-in, custom and read-only kinds, and every version that it names answers', async () => {
  expect(await api.get('/api')).toMatchObject({ versions: ['v1'] });
  const { groups } = await api.get('/apis');
  expect(groups.find(({ name }) => name === group)).toMatchObject({
    preferredVersion: { version: 'v1' },
    versions: [{ version: 'v1' }, { version: 'v2' }],
  });
  const resources = {};
  for (const { groupVersion } of groups.flatMap(({ versions }) => versions))
    for (const resource of (await api.get(`/apis/${groupVersion}`)).resources)
      resources[`${groupVersion}/${resource.name}`] = resource;
  expect(resources).toMatchObject({
    'apps/v1/deployments': { kind: 'Deployment', namespaced: true, shortNames: ['deploy'] },
    'cluster.karmada.io/v1alpha1/clusters': { namespaced: false },
    'work.karmada.io/v1alpha1/works': { verbs: ['get', 'list', 'watch'] },
    [`${group}/v2/widgets`]: { kind: 'Widget' },
  });
});

describe.each([
  ['a built-in kind', (ns) => deployment(ns, 'web'), { replicas: 2 }],
  ['a custom kind', (ns) => widget(group, ns, 'web'), { size: 2 }],
  ['a kind whose CRD has yet to come', (ns) => widget(`${ns}.example.com`, ns, 'web'), { size: 2 }],
  ['a cluster-scoped kind', (ns) => policy(undefined, ns, [configMap(ns, 'x')]), { conflictResolution: 'Abort' }],
])('%s', (_, make, spec) => {
  test('is created, read, replaced, patched and deleted, and only its content raises its generation', async () => {
    const object = make(uniqueName());
    const created = await api.call('POST', collectionOf(object), { ...object, status: { ignored: true } });
    expect(created).toMatchObject({ status: 201, body: { kind: object.kind, metadata: { generation: 1 } } });
    expect(created.body).not.toHaveProperty('status');
    expect(await api.get(object)).toEqual(created.body);
    expect(await api.call('POST', collectionOf(object), object)).toMatchObject(failure(409, 'AlreadyExists'));
    expect(await api.must('PUT', object, created.body)).toEqual(created.body);

    const { uid } = created.body.metadata;
    const replaced = await api.must('PUT', object, { ...created.body, spec: { ...object.spec, ...spec } });
    expect(replaced).toMatchObject({ spec, metadata: { uid, generation: 2 } });
    const labelled = await api.patch(object, { metadata: { labels: { a: '1', b: '2' } } });
    expect(Number(labelled.metadata.resourceVersion)).toBeGreaterThan(Number(replaced.metadata.resourceVersion));
    const patched = await api.patch(object, { metadata: { labels: { a: null } } });
    expect([patched.metadata.labels, patched.metadata.generation]).toEqual([{ b: '2' }, 2]);

    await api.delete(object);
    expect(await api.call('DELETE', object)).toMatchObject(failure(404, 'NotFound'));
    expect((await api.create(object)).metadata.uid).not.toBe(uid);
  });

  test('takes no write from a stale read, and none in a dry run', async () => {
    const object = make(uniqueName());
    const dry = `${pathTo(object)}?dryRun=All`;
    expect(await api.call('POST', `${collectionOf(object)}?dryRun=All`, object)).toMatchObject({ status: 201 });
    expect(await api.get(object)).toBeUndefined();

    const stale = await api.create(object);
    const current = await api.patch(object, { spec });
    const { resourceVersion } = stale.metadata;
    for (const [method, body, headers] of [
      ['PUT', stale],
      ['PUT', withMetadata(object, { uid: 'another' })],
      ['PATCH', { metadata: { resourceVersion } }, mergePatch],
      ['DELETE', { preconditions: { resourceVersion } }],
      ['DELETE', { preconditions: { uid: 'another' } }],
    ])
      expect(await api.call(method, object, body, headers)).toMatchObject(failure(409, 'Conflict'));

    expect(await api.must('PUT', dry, object)).toMatchObject({ metadata: { generation: 3 } });
    expect(await api.patch(dry, { metadata: { labels: { a: '1' } } })).toHaveProperty('metadata.labels.a');
    await api.delete(dry);
    await api.must('DELETE', object, { dryRun: ['All'] });
    expect(await api.get(object)).toEqual(current);
  });
});

test('of many writers that read one version, one wins', async () => {
  const read = await api.create(configMap(uniqueName(), 'settings'));
  const write = (n) => api.call('PUT', read, { ...read, data: { n: String(n) } });
  const replies = await Promise.all([1, 2, 3, 4, 5].map(write));
  expect(replies.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 409, 409, 409, 409]);
});

test('an object is the same one under every served version', async () => {
  const v1 = widget(group, uniqueName(), 'one');
  const v2 = { ...v1, apiVersion: `${group}/v2`, spec: { size: 2 } };
  const { uid } = (await api.create(v1)).metadata;
  expect((await api.get(v2)).metadata.uid).toBe(uid);
  expect(await api.call('POST', collectionOf(v2), v2)).toMatchObject(failure(409, 'AlreadyExists'));
  expect(await api.must('PUT', v2, v2)).toMatchObject(withMetadata(v2, { uid }));
  expect(await api.get({ ...v1, apiVersion: `${group}/v3` })).toBeUndefined();
  await api.delete(v1);
  expect(await api.get(v2)).toBeUndefined();
});

test('a body may be YAML, and may leave its name to the hub', async () => {
  const yaml = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: made-}\n';
  const path = `/api/v1/namespaces/${uniqueName()}/configmaps`;
  const { metadata } = await api.must('POST', path, yaml, { 'content-type': 'application/yaml' });
  expect(metadata.name).toMatch(/^made-\w+$/);
});

describe('a list', async () => {
  const ns = uniqueName();
  const path = `/api/v1/namespaces/${ns}/configmaps`;
  const labelled = { c: { tier: 'db' }, a: { tier: 'web', old: '' }, b: { tier: 'web' }, d: {} };
  await client.apply(Object.entries(labelled).map(([name, labels]) => withMetadata(configMap(ns, name), { labels })));

  test.each([
    ['', 'abcd'],
    ['labelSelector=tier=web', 'ab'],
    ['labelSelector=tier!=web', 'cd'],
    ['labelSelector=tier in (web,db),!old', 'bc'],
    ['labelSelector=constructor', ''],
    ['fieldSelector=metadata.name!=a&labelSelector=tier', 'bc'],
  ])('with "%s" has %s', async (query, names) => {
    expect(namesOf(await api.list(`${path}?${encodeURI(query)}`)).join('')).toBe(names);
  });

  test('in pages misses nothing when objects go between them', async () => {
    const first = await api.get(`${path}?limit=2`);
    expect(first).toMatchObject({ apiVersion: 'v1', kind: 'ConfigMapList' });
    await api.delete(configMap(ns, 'a'));
    const second = await api.get(`${path}?limit=2&continue=${first.metadata.continue}`);
    expect(namesOf([...first.items, ...second.items])).toEqual(['a', 'b', 'c', 'd']);
    expect(second.metadata).toEqual({ resourceVersion: first.metadata.resourceVersion });
  });
});

test('a watch from a version tells each change in order, and what enters or leaves its selection', async () => {
  const namespace = uniqueName();
  const object = await api.create(configMap(namespace, 'a'));
  const { resourceVersion } = await client.list(kinds.configMap, { namespace });
  const watch = (options) =>
    watchUntil(kinds.configMap, { namespace, resourceVersion, ...options }, (e) => e.object.metadata.name === 'end');
  const live = watch();

  await api.patch(object, { metadata: { labels: { on: 'yes' } } });
  await api.create(configMap(uniqueName(), 'elsewhere'));
  await api.patch(object, { data: { key: 'new' } });
  await api.patch(object, { metadata: { labels: null } });
  await api.delete(object);
  await api.create(withMetadata(configMap(namespace, 'end'), { labels: { on: 'yes' } }));

  const events = await live;
  expect(told(events)).toEqual(['MODIFIED a', 'MODIFIED a', 'MODIFIED a', 'DELETED a', 'ADDED end']);
  expect(await watch({ resourceVersion: events[2].object.metadata.resourceVersion })).toEqual(events.slice(3));
  expect(told(await watch({ labelSelector: 'on' }))).toEqual(['ADDED a', 'MODIFIED a', 'DELETED a', 'ADDED end']);
  expect(told(await watch({ resourceVersion: undefined }))).toEqual(['ADDED end']);
});

test('a watch marks the end of its initial events when asked, and ends at its timeout', async () => {
  const object = await api.create(configMap(uniqueName(), 'a'));
  const url = `${api.server}${collectionOf(object)}?watch=true&sendInitialEvents=true&timeoutSeconds=1`;
  const reply = await fetch(url, { dispatcher: api.dispatcher, headers: { authorization: `Bearer ${api.token}` } });
  expect((await reply.text()).trim().split('\n').map(parseJson)).toMatchObject([
    { type: 'ADDED', object },
    { type: 'BOOKMARK', object: { metadata: { annotations: { 'k8s.io/initial-events-end': 'true' } } } },
  ]);
});

test('Works, bindings and events can be watched through the life of a template, but not written', async () => {
  const namespace = uniqueName();
  const object = configMap(namespace, 'settings');
  const { resourceVersion } = await client.list(hubKinds.work);
  const ofEvents = { namespace, resourceVersion: (await client.list(hubKinds.event)).resourceVersion };
  await hub.deploy([object], { app: namespace, to: 'all' });

  const [binding] = (await client.list(hubKinds.resourceBinding, { namespace })).items;
  expect(binding).toMatchObject({ spec: { clusters: [{ name: 'member1' }] } });
  for (const own of [binding, await hub.workOf(object, 'member1'), ...(await hub.eventsOf(object))]) {
    expect(await api.get(own)).toEqual(own);
    const refused = failure(405, 'MethodNotAllowed', 'read-only');
    expect(await api.call('POST', collectionOf(own), own)).toMatchObject(refused);
    for (const method of ['PUT', 'PATCH', 'DELETE'])
      expect(await api.call(method, own, own, mergePatch)).toMatchObject(refused);
    await expect(client.apply([own])).rejects.toThrow('read-only');
    await expect(client.delete({ objects: [refOf(own)] })).rejects.toThrow('read-only');
  }

  await hub.remove([object]);
  const isDeleted = ({ type }) => type === 'DELETED';
  const works = await watchUntil(hubKinds.work, { resourceVersion }, isDeleted);
  expect(works.map((event) => event.object.status.state).join()).toMatch(/^Pending.*Applied.*Removing$/);
  const bindings = await watchUntil(hubKinds.resourceBinding, { namespace, resourceVersion }, isDeleted);
  expect(bindings.map(({ type }) => type).join()).toMatch(/^ADDED(,MODIFIED)+,DELETED$/);
  const events = await watchUntil(hubKinds.event, ofEvents, (e) => e.object.reason === 'Removed');
  expect(events.map((event) => event.object.reason)).toEqual(['Applied', 'Removed']);
});

const maps = '/api/v1/namespaces/errors/configmaps';
const valid = configMap('errors', 'a');
const member1 = '/apis/cluster.karmada.io/v1alpha1/clusters/member1';
const strategic = { 'content-type': 'application/strategic-merge-patch+json' };

test.each([
  ['GET', `${maps}/absent`, 404, 'NotFound', 'ConfigMap/errors/absent not found'],
  ['GET', '/api/v1/widgets', 404, 'NotFound', '/apis lists'],
  ['GET', '/api/v1/namespaces/errors/nodes', 404, 'NotFound', '/apis lists'],
  ['GET', `${maps}/%zz`, 400, 'BadRequest', '%zz'],
  ['GET', `${maps}?labelSelector=a=(`, 400, 'BadRequest', 'label selector'],
  ['GET', `${maps}?watch=1&fieldSelector=a`, 400, 'BadRequest', 'field selector'],
  ['GET', `${maps}?limit=-1`, 400, 'BadRequest', 'limit must be'],
  ['GET', `${maps}?continue=x`, 400, 'BadRequest', 'continue token'],
  ['POST', maps, 400, 'BadRequest', 'JSON', '{"kind": '],
  ['POST', maps, 400, 'BadRequest', 'UTF-8', Buffer.from([0xff])],
  ['POST', maps, 422, 'Invalid', 'must be a map', '[]'],
  ['POST', maps, 422, 'Invalid', 'metadata.name: is required', { ...valid, metadata: {} }],
  ['POST', maps, 400, 'BadRequest', 'not what the URL names', configMap('another', 'a')],
  ['POST', maps, 400, 'BadRequest', 'not what the URL names', deployment('errors', 'a')],
  ['POST', maps, 415, 'UnsupportedMediaType', 'application/json', 'x', { 'content-type': 'text/plain' }],
  ['POST', `${maps}?dryRun=true`, 400, 'BadRequest', 'dryRun must be All', valid],
  ['POST', `${maps}/a`, 405, 'MethodNotAllowed', 'collection', valid],
  ['PUT', `${maps}/a`, 404, 'NotFound', 'not found', valid],
  ['PUT', `${maps}/b`, 400, 'BadRequest', 'not what the URL names', valid],
  ['PATCH', member1, 415, 'UnsupportedMediaType', '--type merge', {}, strategic],
  ['PATCH', member1, 422, 'Invalid', 'spec.apiEndpoint: unknown field', { spec: { apiEndpoint: 'x' } }, mergePatch],
  ['DELETE', maps, 405, 'MethodNotAllowed', 'one object'],
  ['DELETE', member1, 405, 'MethodNotAllowed', 'flotilla unjoin member1'],
  ['POST', '/flotilla/v1/apply?prune=yes', 422, 'Invalid', 'prune: must be true or false', valid],
  ['POST', '/flotilla/v1/apply', 422, 'Invalid', 'must be a map', 'null'],
])('%s %s is answered with %i %s: %s', async (method, path, code, reason, message, body, headers) => {
  expect(await api.call(method, path, body, headers)).toMatchObject(failure(code, reason, message));
});

test('64-bit integers and keys that are special to JavaScript reach a member as written, by each way in', async () => {
  const ns = uniqueName();
  const text = (most) =>
    `{"Case":1,"__proto__":{"a":1},"case":2,"constructor":{"name":"c"},"hasOwnProperty":1,"least":-9223372036854775808,"most":${most},"toJSON":"j","toString":"s","valueOf":0}`;
  const make = (name) => widget(group, ns, name, parseJson(text('9223372036854775807')));
  const onMember = async (name) => stringifyJson((await member.get(make(name))).spec);
  const strings = '{"__proto__":"a","constructor":"b","toString":"c"}';
  const map = withMetadata(configMap(ns, 'map', parseJson(strings)), { labels: { constructor: 'x', toString: 'y' } });
  const all = [make('applied'), make('posted'), map];

  await api.create(make('posted'));
  await outputOf(hub.runApply([make('applied'), map, policy(ns, 'p', all)], '--wait'));
  for (const name of ['applied', 'posted']) expect(await onMember(name)).toBe(text('9223372036854775807'));
  expect(stringifyJson((await member.get(map)).data)).toBe(strings);

  await api.patch(make('posted'), '{"spec":{"most":9223372036854775806}}');
  await api.patch(map, '{"data":{"__proto__":"changed"}}');
  await hub.restart();
  await hub.settled(all);
  expect(await onMember('posted')).toBe(text('9223372036854775806'));
  expect(stringifyJson((await member.get(map)).data)).toBe(strings.replace('"a"', '"changed"'));
  for (const format of ['json', 'yaml'])
    expect(await outputOf(hub.run(['get', `widgets.${group}`, 'posted', '-n', ns, '-o', format]))).toMatch(
      /__proto__.*9223372036854775806/s,
    );
});

test('a watch from a version that the hub no longer knows, or never gave, has expired', async () => {
  await hub.restart();
  for (const resourceVersion of ['1', '999999999'])
    await expect(watchUntil(kinds.configMap, { resourceVersion }, () => true)).rejects.toMatchObject({
      code: 'Expired',
    });
});

describe('the client', () => {
  test('takes an object without a namespace to be in default, in every method', async () => {
    const name = uniqueName();
    const created = await client.create(kinds.configMap, configMap(undefined, name));
    expect(await client.get(kinds.configMap, { name })).toEqual(created);
    await client.replace(kinds.configMap, configMap(undefined, name, { a: '1' }));
    expect((await client.mergePatch(kinds.configMap, { name }, { data: { b: '2' } })).data).toEqual({ a: '1', b: '2' });
    await client.delete({ objects: [refOf(created)] });
    await expect(client.get(kinds.configMap, { name })).rejects.toMatchObject({ name: 'Fault', code: 'NotFound' });
  });

  test('lists every page, and makes dry runs', async () => {
    const namespace = uniqueName();
    const objects = Array.from({ length: 501 }, (_, n) => configMap(namespace, `n${n}`));
    expect((await client.apply(objects, { dryRun: true })).objects).toHaveLength(501);
    expect((await client.list(kinds.configMap, { namespace })).items).toEqual([]);
    await client.apply(objects);
    await client.delete({ objects: objects.map(refOf), dryRun: true });
    expect(new Set(namesOf((await client.list(kinds.configMap, { namespace })).items)).size).toBe(501);
  });

  test('ends a watch quietly when it is aborted, however early', async () => {
    expect(await client.watch(kinds.secret, { signal: AbortSignal.abort() }).next()).toMatchObject({ done: true });
  });

  test('says so when the server is a cluster and not a hub', async () => {
    const { server, token, dispatcher } = member;
    const astray = new HubClient({ server, token, fetch: (url, init) => fetch(url, { ...init, dispatcher }) });
    await expect(astray.kinds()).rejects.toThrow('not as a Flotilla hub does');
    await expect(astray.apply([valid])).rejects.toThrow('not as a Flotilla hub does');
  });
});

test('kubectl gets and deletes, and the deletion reaches the member', async () => {
  const ns = uniqueName();
  const objects = [deployment(ns, 'web'), widget(group, ns, 'one')];
  await hub.deploy(objects, { app: ns, to: 'all' });
  const run = (...args) => outputOf(kubectl(hub, [...args, '-n', ns]));

  expect(await run('get', `deploy,widgets.${group}`, '-o', 'name')).toBe(`deployment.apps/web\nwidget.${group}/one\n`);
  expect(await run('get', 'clusters')).toMatch(/^NAME .*\nmember1 /);
  expect(await run('get', 'rb', 'web-deployment', '-o', 'jsonpath={.spec.clusters[*].name}')).toBe('member1');
  expect(await run('delete', 'deploy', 'web')).toContain('deployment.apps "web" deleted');
  await expect.poll(() => member.get(objects[0])).toBeUndefined();
  expect(await kubectl(hub, ['get', 'deploy', 'web'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('(NotFound): Deployment/default/web not found'),
  });
});
