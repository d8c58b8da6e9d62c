import { expect, test } from 'vitest';
import { answerIn, eventIn, refusalIn } from './replies.ts';

const collection = '/api/v1/namespaces/shop/configmaps';
const path = `${collection}/a%3Ab`;
const object = (metadata = {}, type = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  ...type,
  metadata: { namespace: 'shop', name: 'a:b', uid: 'u', ...metadata },
});
const tags = '/apis/image.example.com/v1/namespaces/shop/tags';
const list = (rest = {}) => ({ apiVersion: 'v1', kind: 'ConfigMapList', metadata: {}, items: [object()], ...rest });
const status = (rest) => ({ kind: 'Status', ...rest });
const asked = (request, rest = {}) => ({ method: request.split(' ')[0], path: request.split(' ')[1], ...rest });
const textOf = (reply) => (typeof reply === 'string' ? reply : JSON.stringify(reply));

const genuine = [
  [asked('GET /readyz'), 'ok'],
  [asked('GET /version'), { gitVersion: 'v1.34.0' }],
  [asked('GET /apis'), { kind: 'APIGroupDiscoveryList', items: [{}] }],
  [asked('GET /apis/apps'), { kind: 'APIGroup' }],
  [asked('GET /apis/apps/v1'), { kind: 'APIResourceList' }],
  [asked('GET /openapi/v3'), { paths: {} }],
  [asked('GET /openapi/v3/api/v1?hash=1'), { openapi: '3.0.0' }],
  [asked(`GET ${path}`), object()],
  [asked('GET /api/v1/namespaces/shop'), object({ namespace: undefined, name: 'shop' }, { kind: 'Namespace' })],
  [asked(`PATCH ${path}`), object()],
  [asked(`DELETE ${path}`), object()],
  [asked(`DELETE ${path}`), status({ status: 'Success', details: { name: 'a:b' } })],
  [asked(`POST ${collection}`, { body: object() }), object()],
  [asked(`GET ${collection}`), list()],
  [asked(`GET ${tags}`), { apiVersion: 'image.example.com/v1', kind: 'TagList', metadata: {} }],
  [
    asked(`GET ${collection}`, { accept: 'application/json;as=PartialObjectMetadataList' }),
    list({ apiVersion: 'meta.k8s.io/v1', kind: 'PartialObjectMetadataList', items: null }),
  ],
];

test.each(genuine)('%j takes its own answer, and no page, empty body or other JSON', (request, answer) => {
  expect(answerIn(request, textOf(answer))).toBeDefined();
  for (const other of ['<html>ok</html>', '', '{', '[]', 'null', {}, { status: 'ok' }, status({})])
    expect(answerIn(request, textOf(other))).toBeUndefined();
});

test.each([
  ['another name', `GET ${path}`, object({ name: 'b' })],
  ['another namespace', `GET ${path}`, object({ namespace: 'b' })],
  ['another kind', `GET ${path}`, object({}, { kind: 'Secret' })],
  ['another group', `GET ${path}`, object({}, { apiVersion: 'example.com/v1' })],
  ['an echo of the request', `PATCH ${path}`, object({ uid: undefined })],
  ['the deletion of another', `DELETE ${path}`, status({ status: 'Success', details: { name: 'b' } })],
  ['a failure', `DELETE ${path}`, status({ status: 'Failure' })],
  ['a list of another kind', `GET ${collection}`, list({ kind: 'SecretList' })],
  ['a list with no items', `GET ${collection}`, list({ items: undefined })],
  ["another namespace's list", `GET ${collection}`, list({ items: [object({ namespace: 'b' })] })],
  ['discovery with no groups', 'GET /apis', { kind: 'APIGroupDiscoveryList', items: [] }],
])('%s is no answer', (_, request, answer) => {
  expect(answerIn(asked(request), textOf(answer))).toBeUndefined();
});

test.each([
  [true, { type: 'ADDED', object: object() }],
  [true, { type: 'ERROR', object: status({ code: 410 }) }],
  [false, { type: 'DELETED', object: object({}, { kind: 'Secret' }) }],
  [false, { type: 'BOOKMARK', object: {} }],
  [false, list()],
  [false, '<html>'],
])('whether a watch takes it is %s for %j', (isTaken, line) => {
  expect(eventIn(asked(`GET ${collection}`), textOf(line)) !== undefined).toBe(isTaken);
});

test.each([
  [true, path, 404, status({ details: { name: 'a:b' } })],
  [true, path, 409, status({})],
  [true, path, 429, 'Too many requests'],
  [true, path, 404, '404 page not found', true],
  [true, '/apis/example.com', 404, '404 page not found\n'],
  [false, path, 404, '404 page not found'],
  [false, path, 404, status({ details: { name: 'the-cluster' } })],
  [true, `${tags}/web%3Av1`, 404, status({ details: { name: 'web', group: 'image.example.com' } })],
  [false, `${tags}/web%3Av1`, 404, status({ details: { name: 'the-cluster', group: 'gateway.example.com' } })],
  [false, path, 404, { message: 'no route' }],
  [false, '/apis/example.com', 404, '<html>'],
  ...[302, 400, 403, 409, 413, 422].map((code) => [false, path, code, '<html>']),
])('whether it is believed is %s for %s refused with %i %j', (isBelieved, at, code, body, hasAuditId = false) => {
  expect(refusalIn(asked(`GET ${at}`), { status: code, text: textOf(body), hasAuditId }) !== undefined).toBe(
    isBelieved,
  );
});
