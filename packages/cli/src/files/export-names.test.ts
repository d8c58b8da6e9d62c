import { expect, test } from 'vitest';
import { fileNamer } from './export-names.ts';

const role = (name, group = 'rbac.authorization.k8s.io') => ({ group, kind: 'Role', namespace: 'shop', name });

test('names that are alike, odd or long get safe files of their own', () => {
  const long = 'x'.repeat(300);
  const names = ['a:b', 'A:b', 'a-b', 'a-b+2', '../../etc', 'a\\b', 'é\n', `${long}1`, `${long}2`];
  const files = [...names.map((name) => role(name)), role('a-b', 'other.example')].map(fileNamer());
  expect(new Set(files).size).toBe(files.length);
  for (const file of files) expect(file).toMatch(/^\d_[a-z0-9._+-]{1,240}\.yaml$/);
});

test('by name, namespaces and CRDs come first and webhooks last', () => {
  const files = [
    { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition', namespace: '', name: 'z' },
    { group: '', kind: 'Namespace', namespace: '', name: 'z' },
    role('a'),
    { group: 'admissionregistration.k8s.io', kind: 'MutatingWebhookConfiguration', namespace: '', name: 'a' },
  ].map(fileNamer());
  expect(files.toSorted()).toEqual(files);
});
