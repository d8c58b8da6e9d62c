import { lastAppliedAnnotation } from '@flotilla/core';
import { expect, test } from 'vitest';
import { withDefaults, withoutDefaults } from './defaults.ts';

const object = (kind, spec, apiVersion = 'apps/v1') => ({ apiVersion, kind, metadata: { name: 'a' }, spec });

test.each([
  [object('Deployment', {}), { replicas: 1, progressDeadlineSeconds: 600 }],
  [object('Deployment', { replicas: 0 }), { replicas: 0, progressDeadlineSeconds: 600 }],
  [object('StatefulSet', {}), { replicas: 1, updateStrategy: { type: 'RollingUpdate' } }],
  [object('DaemonSet', { updateStrategy: { type: 'OnDelete' } }), { updateStrategy: { type: 'OnDelete' } }],
  [object('StatefulSet', {}, 'example.com/v1'), {}],
])('%j is shown with %j, and is the same when sent back', (stored, spec) => {
  expect(withDefaults(stored).spec).toEqual(spec);
  expect(withoutDefaults(withDefaults(stored), stored)).toEqual(stored);
});

test('a default that the writer changed, or had written before, is stored', () => {
  const sent = object('Deployment', { replicas: 2, progressDeadlineSeconds: 600 });
  expect(withoutDefaults(sent, object('Deployment', { progressDeadlineSeconds: 600 }))).toEqual(sent);
});

const applying = (body, file) => ({
  ...body,
  metadata: { name: 'a', annotations: { [lastAppliedAnnotation]: JSON.stringify(file) } },
});

test('a default that a patch or an applied file names is stored, unless that is a copy of a read', () => {
  const stored = object('Deployment', {});
  const [shown, named] = [withDefaults(stored), { spec: { replicas: 1 } }];
  expect(withoutDefaults(shown, stored, named).spec).toEqual(named.spec);
  expect(withoutDefaults(applying(shown, named), stored).spec).toEqual(named.spec);
  expect(withoutDefaults(applying(shown, { ...shown, metadata: { uid: 'u' } }), stored).spec).toEqual({});
});

test('a default within a list is shown, and is not stored though its item has moved', () => {
  const container = (name, grpc) => ({ name, readinessProbe: { grpc: { port: 80, ...grpc } } });
  const pod = (...containers) => object('Pod', { containers }, 'v1');
  const [bare, full] = [container('bare'), container('full', { service: '' })];
  const stored = pod(bare, full);
  const shown = withDefaults(stored);
  expect(shown).toEqual(pod(container('bare', { service: '' }), full));
  expect(withoutDefaults(shown, stored)).toEqual(stored);
  expect(withoutDefaults(pod(...shown.spec.containers.toReversed()), stored)).toEqual(pod(full, bare));
  expect(withoutDefaults(pod(full), stored)).toEqual(pod(full));
  expect(withoutDefaults(shown, stored, pod(shown.spec.containers[0]))).toEqual(shown);
});

const secret = (fields) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' }, ...fields });
const [text, encoded, other] = [{ stringData: { k: 'text' } }, { data: { k: btoa('text') } }, { data: { k: 'AAAA' } }];

test.each([
  ['unchanged', text, { ...text, ...encoded }, undefined, text],
  [
    'unchanged, with data that the text overrules',
    { ...text, ...other },
    { ...text, ...encoded },
    undefined,
    { ...text, ...other },
  ],
  ['with new text', text, { stringData: { k: 'new' }, ...encoded }, undefined, { stringData: { k: 'new' } }],
  ['with new data', text, { ...text, ...other }, undefined, other],
  ['without the data', text, text, undefined, text],
  ['without the text', text, encoded, undefined, encoded],
  ['by a file that moved the text to data', text, encoded, encoded, encoded],
  ['by a file that dropped the text', text, encoded, {}, {}],
])('a Secret that is sent back %s', (_, stored, sent, file, expected) => {
  const { data, stringData } = withoutDefaults(file ? applying(secret(sent), file) : secret(sent), secret(stored));
  expect({ data, stringData }).toEqual(expected);
});
