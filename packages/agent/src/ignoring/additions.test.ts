import { groupKindOf, merge, Schema } from '@flotilla/core';
import { expect, test } from 'vitest';
import { withAdditions } from './additions.ts';

const schema = Schema.ofCustom({
  properties: { spec: { properties: { selector: { 'x-kubernetes-map-type': 'atomic' } } } },
});

/** What the template's `spec` is taken to be, where `manager` has made it `actual`. */
function extended({ manager, wanted, actual, applied = wanted, known = [], type = 'example.com/v1 Widget' }) {
  const [apiVersion, kind] = type.split(' ');
  const [manifest, last] = [wanted, applied].map((spec) => ({ apiVersion, kind, metadata: { name: 'a' }, spec }));
  const fieldsV1 = { 'f:spec': Object.fromEntries(Object.keys(actual).map((key) => [`f:${key}`, {}])) };
  const live = { apiVersion, kind, metadata: { name: 'a', managedFields: [{ manager, fieldsV1 }] }, spec: actual };
  const sides = { earlier: [last], live, schema };
  const { differences } = merge({ ...sides, desired: manifest, inferKeys: false, accepted: [] });
  const result = withAdditions({ ...sides, kind: groupKindOf(manifest), manifest, last }, differences, known);
  return { spec: result.manifest.spec, known: result.additions };
}

const [wanted, actual] = [{ zones: ['a', 'b'] }, { zones: ['x', 'a', 'y', 'b'] }];

test.each(['k3s', 'manager', 'zone-operator', 'openshift.io/image-registry-pull-secrets_service-account-controller'])(
  'what %s adds to a list stays, in its place',
  (manager) => expect(extended({ manager, wanted, actual }).spec).toEqual(actual),
);

test.each(['kubectl-edit', 'helm', 'argocd-controller', 'kustomize-controller', 'rancher', 'my-script', 'flotilla'])(
  'what %s adds does not',
  (manager) => expect(extended({ manager, wanted, actual }).spec).toEqual(wanted),
);

test("a controller's entry in an atomic map outlasts a change to ours", () => {
  const { spec } = extended({
    manager: 'rollouts-controller',
    applied: { selector: { app: 'a' } },
    wanted: { selector: { name: 'b' } },
    actual: { selector: { app: 'a', hash: '1' } },
  });
  expect(spec).toEqual({ selector: { name: 'b', hash: '1' } });
});

test.each([
  ['changes one of our items', { wanted, actual: { zones: ['a', 'c'] } }],
  ['set before the template did', { applied: {}, wanted, actual: { zones: ['x'] } }],
  ['adds to a command line', { wanted: { args: ['a'] }, actual: { args: ['a', '--insecure'] } }],
  ['adds to a role', { wanted, actual, type: 'rbac.authorization.k8s.io/v1 Role' }],
  ['adds to a network policy', { wanted, actual, type: 'networking.k8s.io/v1 NetworkPolicy' }],
])('nothing stays of what a controller %s', (_, versions) => {
  expect(extended({ manager: 'zone-operator', ...versions }).spec).toEqual(versions.wanted);
});

test('an item belongs to whoever it was first seen from, whoever writes the list later', () => {
  const first = extended({ manager: 'k3s', wanted, actual: { zones: ['a', 'b', 'theirs'] } });
  const edit = extended({ ...first, manager: 'kubectl', wanted, actual: { zones: ['a', 'b', 'theirs', 'edit'] } });
  const later = extended({ ...edit, manager: 'k3s', wanted, actual: { zones: ['a', 'b', 'theirs', 'edit', 'more'] } });
  expect(edit.spec).toEqual({ zones: ['a', 'b', 'theirs'] });
  expect(later.spec).toEqual({ zones: ['a', 'b', 'theirs', 'more'] });
  expect(extended({ ...later, manager: 'k3s', wanted, actual: wanted })).toEqual({ spec: wanted, known: [] });
});
