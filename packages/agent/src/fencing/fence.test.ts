import { expect, test } from 'vitest';
import { fencedDelete, fencedPatch, fencedReplace } from './fence.ts';

const label = 'flotilla.dev/attempt';
const objectWith = (labels, type = { apiVersion: 'v1', kind: 'ConfigMap' }) => ({
  ...type,
  metadata: { name: 'a,b', uid: 'u', resourceVersion: '7', labels },
  data: { key: 'old' },
});

test('every form of update renews the attempt label, and gives none to an object that has none', () => {
  const marksSent = (live) =>
    [
      fencedPatch('/c/a', 'apply', { data: {} }, live),
      fencedPatch('/c/a', 'merge', { data: {} }, live),
      fencedReplace('/c/a', live, live),
    ].map(({ body }) => body.metadata.labels?.[label]);

  expect(marksSent(objectWith({}))).toEqual([undefined, undefined, undefined]);
  expect(marksSent(objectWith({ [label]: 'old' }))).toEqual(Array(3).fill(expect.stringMatching(/^[\da-f-]{36}$/)));
});

test('a patch by label tests the identity, the marks and the content, and leaves the status alone', () => {
  const live = { ...objectWith({ [label]: 'old' }), status: { beat: 1 } };
  const { operations } = fencedPatch('/c/a', 'merge', { data: { key: 'new' } }, live).byLabel(false);

  expect(operations).toEqual(
    expect.arrayContaining([
      { op: 'test', path: '/metadata/uid', value: 'u' },
      { op: 'test', path: '/metadata/labels/flotilla.dev~1attempt', value: 'old' },
      { op: 'test', path: '/data', value: { key: 'old' } },
      { op: 'add', path: '/data/key', value: 'new' },
    ]),
  );
  expect(operations.filter(({ path }) => /status|resourceVersion/.test(path))).toEqual([]);
});

test('a delete by label names the object three times over', () => {
  expect(fencedDelete('/c/a', objectWith({ [label]: 'old' })).byLabel(false)).toMatchObject({
    path: '/c',
    query: { fieldSelector: 'metadata.name=a\\,b', labelSelector: `${label}=old` },
    body: { preconditions: { uid: 'u' } },
  });
});

test.each([
  ['an object with no mark', objectWith({})],
  ['a Namespace', objectWith({ [label]: 'old' }, { apiVersion: 'v1', kind: 'Namespace' })],
  [
    'a CRD',
    objectWith({ [label]: 'old' }, { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' }),
  ],
])('%s is never deleted by label', (_, live) => {
  expect(fencedDelete('/c/a', live).byLabel(false)).toBeUndefined();
});
