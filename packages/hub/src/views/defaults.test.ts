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
