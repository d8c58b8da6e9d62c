import { applicationKey } from '@flotilla/core';
import { expect, test } from 'vitest';
import { applyObjects } from '../../applications/apply.ts';
import { Simulation } from '../../planning/simulation.fixture.ts';
import { objectView, objectViews } from '../../views/objects.ts';

const object = (apiVersion, kind, name, rest) => ({ apiVersion, kind, metadata: { name, namespace: 'shop' }, ...rest });
const settings = (value) => object('v1', 'ConfigMap', 'settings', { data: { value } });
const web = object('apps/v1', 'Deployment', 'web', { spec: {} });
const selecting = (kind, spec) =>
  object('policy.karmada.io/v1alpha1', kind, 'p', {
    spec: { resourceSelectors: [{ apiVersion: 'v1', kind: 'ConfigMap' }], ...spec },
  });
const readyOf = (view) => view.render().status.conditions.map(({ status, reason }) => `${status} ${reason}`)[0];

/** `ready` reads the condition, and checks that the latest event has told a watcher the same. */
function fleet() {
  const hub = new Simulation();
  let watched;
  hub.catalog.subscribe({
    changed(commit) {
      for (const { after } of objectViews.changes(hub.state, commit))
        if (after?.kind.kind === 'Application') watched = readyOf(after);
    },
  });
  for (const name of ['a', 'b']) hub.join(name, {});
  const apply = (values, options) => hub.commit((transaction) => applyObjects(transaction, values, options));
  const ready = () => {
    const read = readyOf(objectView(hub.state, hub.state.get('objects', applicationKey('shop'))));
    expect(watched).toBe(read);
    return read;
  };
  const settle = () => (hub.schedule(), hub.report(), hub.schedule());
  return { hub, apply, ready, settle };
}

test.each([
  ['an edit', [settings('2')]],
  [
    'an override from outside the application',
    [
      selecting('OverridePolicy', {
        overrideRules: [{ overriders: { labelsOverrider: [{ operator: 'add', value: { a: 'b' } }] } }],
      }),
    ],
  ],
])('after %s, Ready is true again only once every cluster has reported the change', (_, change) => {
  const { hub, apply, ready, settle } = fleet();
  apply([settings('1')], { app: 'shop', to: 'all' });
  settle();
  expect(ready()).toBe('True Healthy');
  apply(change, {});
  expect(ready()).toBe('False Progressing');
  hub.schedule();
  expect(ready()).toBe('False Progressing');
  settle();
  expect(ready()).toBe('True Healthy');
});

test('after a prune, Ready is true again only once the pruned copies are gone', () => {
  const { hub, apply, ready, settle } = fleet();
  const options = { app: 'shop', prune: true };
  const claim = object('v1', 'PersistentVolumeClaim', 'data', { spec: {} });
  const placing = selecting('PropagationPolicy', {
    resourceSelectors: ['ConfigMap', 'PersistentVolumeClaim'].map((kind) => ({ apiVersion: 'v1', kind })),
  });
  apply([placing, settings('1'), claim, object('v1', 'ConfigMap', 'old')], options);
  settle();
  apply([placing, settings('1'), claim], options);
  expect(ready()).toBe('False Progressing');
  hub.schedule();
  expect(ready()).toBe('False Progressing');
  settle();
  expect(ready()).toBe('True Healthy');
  apply([placing, settings('1')], options);
  settle();
  expect(ready()).toBe('False Held');
});

test('a cluster that cannot be asked, or is suspended, is no evidence', () => {
  const { hub, apply, ready, settle } = fleet();
  apply([settings('1')], { app: 'shop', to: 'all' });
  settle();
  hub.commit(({ draft }) => draft.put('memberStatuses', { name: 'b', ready: 'Unknown', since: 0, message: 'Gone' }));
  hub.schedule();
  expect(ready()).toBe('Unknown Unknown');
  hub.commit(({ draft }) => draft.put('memberStatuses', { name: 'b', ready: 'True', since: 0 }));
  hub.commit(({ draft }) => draft.put('suspensions', { scope: 'application', name: 'shop', since: 0 }));
  settle();
  expect(ready()).toBe('False Held');
});

test.each([
  ['nothing is placed', [settings('1')], 'False NotPlaced'],
  ['a workload is not placed', [settings('1'), web, selecting('PropagationPolicy')], 'False NotPlaced'],
  [
    'a Secret is kept for later',
    [settings('1'), object('v1', 'Secret', 's'), selecting('PropagationPolicy')],
    'True Healthy',
  ],
  ['it has only policies', [selecting('PropagationPolicy')], 'False Empty'],
])('Ready when %s', (_, objects, expected) => {
  const { apply, ready, settle } = fleet();
  apply(objects, { app: 'shop' });
  settle();
  expect(ready()).toBe(expected);
});
