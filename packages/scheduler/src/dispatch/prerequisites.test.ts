import { keyOf } from '@flotilla/core';
import { expect, test } from 'vitest';
import { World } from '../world.fixture.ts';
import { Prerequisites } from './prerequisites.ts';

const refs = {
  namespace: { group: '', kind: 'Namespace', namespace: '', name: 'shop' },
  settings: { group: '', kind: 'ConfigMap', namespace: 'shop', name: 'settings' },
  operator: { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'operator' },
  widget: { group: 'example.com', kind: 'Widget', namespace: 'shop', name: 'one' },
  definition: {
    group: 'apiextensions.k8s.io',
    kind: 'CustomResourceDefinition',
    namespace: '',
    name: 'widgets.example.com',
  },
  webhook: {
    group: 'admissionregistration.k8s.io',
    kind: 'MutatingWebhookConfiguration',
    namespace: '',
    name: 'guard',
  },
};

/** For each of these Works, the name of the one that it waits for. */
function blockers(works, now = 0) {
  const world = new World().draft;
  const spec = {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [{ name: 'v1', served: true }],
  };
  const manifest = { apiVersion: 'apiextensions.k8s.io/v1', kind: refs.definition.kind, metadata: {}, spec };
  if (works.definition) world.put('manifests', { id: '1', template: keyOf(refs.definition), manifest });
  const stored = Object.entries(works).map(([name, fields]) =>
    world.put('works', { name, cluster: 'a', template: keyOf(refs[name]), generation: 2, options: {}, ...fields }),
  );
  return Object.fromEntries(stored.map((work) => [work.name, new Prerequisites(world).blocking(work, now)?.name]));
}

const retrying = { report: { generation: 2, state: 'Retrying' } };

test.each([true, false])(
  'the correction of a webhook is not held up by a Namespace that it refuses (applied before: %s)',
  (everApplied) => {
    const waits = blockers({
      namespace: { ...retrying, everApplied },
      settings: everApplied ? retrying : {},
      webhook: { everApplied: true },
    });
    expect(waits).toEqual({ settings: everApplied ? undefined : 'namespace' });
  },
);

test('an operator outlives its resources: for a minute, or for as long as they take if its application defines them', () => {
  const removal = { tombstone: { at: 0, applications: ['shop'] } };
  const works = { operator: removal, settings: removal, widget: removal };
  expect(blockers(works)).toEqual({ operator: 'widget' });
  expect(blockers(works, 61_000)).toEqual({});
  expect(blockers({ ...works, definition: removal }, 3600_000)).toEqual({ operator: 'widget', definition: 'widget' });
});
