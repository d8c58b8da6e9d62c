import { applicationKind, builtInKinds, describeRef, hubKinds } from '@flotilla/core';
import { expect, test } from 'vitest';
import { parseRefs, resolveKind } from './names.ts';

const custom = (group, kind) => ({ group, kind, plural: `${kind.toLowerCase()}s`, versions: ['v1'], shortNames: [] });
const kinds = [
  custom('a.example.com', 'Service'),
  custom('a.example.com', 'Widget'),
  custom('b.example.com', 'Widget'),
  applicationKind,
  custom('argoproj.io', 'Application'),
  ...Object.values(hubKinds),
  ...builtInKinds,
];

test.each([
  ['deploy', 'apps', 'Deployment'],
  ['Deployment', 'apps', 'Deployment'],
  ['deployments.v1.apps', 'apps', 'Deployment'],
  ['bindings', 'work.karmada.io', 'ResourceBinding'],
  ['service', '', 'Service'],
  ['application', 'argoproj.io', 'Application'],
  ['applications.flotilla.dev', 'flotilla.dev', 'Application'],
  ['services.a.example.com', 'a.example.com', 'Service'],
])('%s is in the group "%s"', (word, group, kind) => {
  expect(resolveKind(kinds, word)).toMatchObject({ group, kind });
});

test.each([
  ['cm,ns a', ['ConfigMap/shop/a', 'Namespace/a']],
  ['cm/a deploy/b', ['ConfigMap/shop/a', 'Deployment/shop/b']],
])('%s names %j', (words, refs) => {
  expect(parseRefs(kinds, words.split(' '), 'shop').map(describeRef)).toEqual(refs);
});

test.each([
  ['widget/a', 'widgets.a.example.com, widgets.b.example.com'],
  ['deployments.v9.apps/a', 'no kind called'],
  ['deploymnet/a', 'Did you mean deployment?'],
  ['cm/shop/a', 'give a namespace with -n'],
  ['cm/a b', 'Write b as KIND/NAME'],
])('%s is refused: %s', (words, message) => {
  expect(() => parseRefs(kinds, words.split(' '), 'shop')).toThrow(message);
});
