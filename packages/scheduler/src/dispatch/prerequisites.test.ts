import { keyOf } from '@flotilla/core';
import { expect, test } from 'vitest';
import { World } from '../world.fixture.ts';
import { Prerequisites } from './prerequisites.ts';

const refs = {
  namespace: { group: '', kind: 'Namespace', namespace: '', name: 'shop' },
  settings: { group: '', kind: 'ConfigMap', namespace: 'shop', name: 'settings' },
  operator: { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'operator' },
  widget: { group: 'example.com', kind: 'Widget', namespace: 'shop', name: 'one' },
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

test('an operator outlives its resources, but not for ever', () => {
  const removal = { tombstone: { at: 0, applications: ['shop'] } };
  const works = { operator: removal, settings: removal, widget: removal };
  expect(blockers(works)).toEqual({ operator: 'widget' });
  expect(blockers(works, 61_000)).toEqual({});
});
