import { Fault } from '@flotilla/core';
import { expect, onTestFinished, test } from 'vitest';
import { createServer } from './http/server.ts';
import { limitClients } from './limits/connections.ts';
import { memoryBackend } from './memory-backend.fixture.ts';
import { kubernetesRoutes } from './serve.ts';

const configMaps = '/api/v1/namespaces/shop/configmaps';
const deployments = '/apis/apps/v1/namespaces/shop/deployments';
const configMap = (name, data = {}, labels = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, labels },
  data,
});
const deployment = (...containers) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web' },
  spec: { replicas: 1, template: { spec: { containers } } },
});

/** Gives a function that sends one request to a new, empty server. */
function serve() {
  const backend = memoryBackend();
  const server = createServer({}, (error) => new Fault('InternalError', error.stack));
  // An injected request has arrived whole, but lacks the flag by which Node says so.
  server.addHook('onRequest', async ({ raw }) => void (raw.complete = true));
  kubernetesRoutes(
    server,
    backend,
    limitClients(server, () => 0),
  );
  onTestFinished(() => server.close().then(() => backend.watchCache.close()));
  return async (method, url, body, headers = {}) => {
    const payload = body && JSON.stringify(body);
    const reply = await server.inject({
      method,
      url,
      payload,
      headers: { 'content-type': 'application/json', ...headers },
    });
    const lines = reply.body
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
    return { code: reply.statusCode, headers: reply.headers, body: lines[0], lines };
  };
}

const patchOf = (type) => ({ 'content-type': `application/${type}` });

test("discovery, OpenAPI and the version are the backend's, and a read-only kind takes no write", async () => {
  const send = serve();
  expect((await send('GET', '/apis')).body.groups.map(({ name }) => name)).toEqual(['apps', 'example.com']);
  expect((await send('GET', '/apis/example.com/v1')).body.resources).toMatchObject([
    { name: 'reports', namespaced: false, shortNames: ['rp'], verbs: ['get', 'list', 'watch'] },
  ]);
  expect((await send('GET', '/version')).body).toMatchObject({ major: '1', minor: '31' });

  const { body, headers } = await send('GET', '/openapi/v3/apis/example.com/v1');
  expect(body.components.schemas['com.example.v1.Report'].description).toBe('A report');
  expect(Object.keys(body.paths['/apis/example.com/v1/reports/{name}'])).toEqual(['parameters', 'get']);
  expect(
    (await send('GET', '/openapi/v3/apis/example.com/v1', undefined, { 'if-none-match': headers.etag })).code,
  ).toBe(304);

  expect((await send('POST', '/apis/example.com/v1/reports', { metadata: { name: 'a' } })).code).toBe(405);
  expect((await send('GET', '/apis/example.com/v1/widgets')).body).toMatchObject({
    kind: 'Status',
    reason: 'NotFound',
  });
});

test('an object is created once, updated only from its present version, and deleted only if its UID fits', async () => {
  const send = serve();
  const created = await send('POST', configMaps, configMap('a'));
  expect(created.code).toBe(201);
  expect((await send('POST', configMaps, configMap('a'))).body.reason).toBe('AlreadyExists');

  expect((await send('PUT', `${configMaps}/a`, { ...created.body, data: { x: '1' } })).code).toBe(200);
  expect((await send('PUT', `${configMaps}/a`, { ...created.body, data: { x: '2' } })).body.reason).toBe('Conflict');
  expect((await send('PUT', `${configMaps}/b`, configMap('a'))).code).toBe(400);
  expect((await send('GET', `${configMaps}/a`)).body.data).toEqual({ x: '1' });

  expect((await send('DELETE', `${configMaps}/a`, { preconditions: { uid: 'other' } })).code).toBe(409);
  expect((await send('DELETE', `${configMaps}/a`, { propagationPolicy: 'Later' })).code).toBe(422);
  expect((await send('DELETE', `${configMaps}/a`, { dryRun: ['All'] })).code).toBe(200);
  expect((await send('DELETE', `${configMaps}/a`, { preconditions: { uid: created.body.metadata.uid } })).code).toBe(
    200,
  );
  expect((await send('GET', `${configMaps}/a`)).code).toBe(404);
});

test('an unknown field is a warning, or under Strict a refusal', async () => {
  const send = serve();
  const misspelt = { ...configMap('a'), imutable: true };
  expect((await send('POST', `${configMaps}?fieldValidation=Strict`, misspelt)).body.message).toContain(
    'did you mean immutable?',
  );
  expect(String((await send('POST', configMaps, misspelt)).headers.warning)).toContain('unknown field \\"imutable\\"');
});

test.each([
  ['strategic-merge-patch+json', deployment({ name: 'b', image: 'b:2' }), ['a:1', 'b:2']],
  ['merge-patch+json', deployment({ name: 'b', image: 'b:2' }), ['b:2']],
  ['json-patch+json', [{ op: 'remove', path: '/spec/template/spec/containers/1' }], ['a:1']],
])('a %s treats a list in its own way', async (type, patch, images) => {
  const send = serve();
  await send('POST', deployments, deployment({ name: 'a', image: 'a:1' }, { name: 'b', image: 'b:1' }));
  const { body } = await send('PATCH', `${deployments}/web`, patch, patchOf(type));
  expect(body.spec.template.spec.containers.map(({ image }) => image)).toEqual(images);
});

test('a server-side apply conflicts with the owner of a field, and removes what only it had set', async () => {
  const send = serve();
  const apply = (query, data) =>
    send('PATCH', `${configMaps}/a?${query}`, configMap('a', data), patchOf('apply-patch+yaml'));
  expect((await apply('fieldManager=ci', { x: '1', y: '1' })).code).toBe(201);
  expect((await apply('fieldManager=ops', { x: '2' })).body.message).toContain('conflict with "ci": .data.x');
  expect((await apply('fieldManager=ops&force=true', { x: '2' })).code).toBe(200);
  expect((await apply('fieldManager=ci', {})).body.data).toEqual({ x: '2' });
});

test('the scale subresource changes the replicas, and owns them', async () => {
  const send = serve();
  await send('POST', deployments, deployment());
  const scaled = await send(
    'PATCH',
    `${deployments}/web/scale`,
    { spec: { replicas: 3 } },
    patchOf('merge-patch+json'),
  );
  expect(scaled.body).toMatchObject({ kind: 'Scale', spec: { replicas: 3 } });
  expect((await send('GET', `${deployments}/web`)).body.metadata.managedFields).toContainEqual(
    expect.objectContaining({ subresource: 'scale', fieldsV1: { 'f:spec': { 'f:replicas': {} } } }),
  );
});

test('a list is filtered, paged, and shown as a table', async () => {
  const send = serve();
  for (const name of ['c', 'a', 'b'])
    await send('POST', configMaps, configMap(name, { x: '1' }, { tier: name === 'b' ? 'db' : 'web' }));
  const namesIn = ({ body }) => body.items.map(({ metadata }) => metadata.name);
  const first = await send('GET', `${configMaps}?labelSelector=tier=web&limit=1`);
  const second = await send(
    'GET',
    `${configMaps}?labelSelector=tier=web&limit=1&continue=${first.body.metadata.continue}`,
  );
  expect([namesIn(first), namesIn(second), second.body.metadata.continue]).toEqual([['a'], ['c'], undefined]);
  expect((await send('GET', `${configMaps}?fieldSelector=metadata.nmae!=a`)).code).toBe(400);

  const table = await send('GET', `${configMaps}/b`, undefined, {
    accept: 'application/json;as=Table;v=v1;g=meta.k8s.io',
  });
  expect(table.body.columnDefinitions.map(({ name }) => name)).toEqual(['Name', 'Data', 'Age']);
  expect(table.body.rows[0].cells.slice(0, 2)).toEqual(['b', '1']);
});

test('a watch resumes from a version, and sees an object that leaves its selection as deleted', async () => {
  const send = serve();
  const { resourceVersion } = (await send('GET', configMaps)).body.metadata;
  await send('POST', configMaps, configMap('a', {}, { tier: 'web' }));
  await send('PUT', `${configMaps}/a`, configMap('a', { x: '1' }, { tier: 'web' }));
  await send('PUT', `${configMaps}/a`, configMap('a', {}, { tier: 'db' }));
  const watch = (from) =>
    send('GET', `${configMaps}?watch=1&timeoutSeconds=1&labelSelector=tier=web&resourceVersion=${from}`);
  expect((await watch(resourceVersion)).lines.map(({ type }) => type)).toEqual(['ADDED', 'MODIFIED', 'DELETED']);
  expect((await watch(99)).lines).toMatchObject([{ type: 'ERROR', object: { code: 410 } }]);
});

test("access reviews give the authorizer's answers", async () => {
  const send = serve();
  const canI = async (resource) => {
    const spec = { resourceAttributes: { verb: 'create', resource } };
    return (await send('POST', '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', { spec })).body.status;
  };
  expect([await canI('configmaps'), await canI('reports')]).toEqual([
    { allowed: true },
    { allowed: false, reason: 'they are read-only' },
  ]);
});
