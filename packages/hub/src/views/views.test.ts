import { hubKinds, keyOf, refOf } from '@flotilla/core';
import { Draft, MemoryTables } from '@flotilla/store';
import { expect, onTestFinished, test } from 'vitest';
import { applyObjects } from '../applications/apply.ts';
import { Simulation } from '../planning/simulation.fixture.ts';
import { keepTotals } from '../status/totals.ts';
import { listViews, watchCacheOf } from './views.ts';

const template = '["","ConfigMap","shop","web"]';

function hubWithCache() {
  const current = new MemoryTables();
  const subscribers = [];
  const { cache, close } = watchCacheOf({ current, subscribe: (one) => (subscribers.push(one), () => {}) });
  onTestFinished(close);
  /** Writes this many Works, and returns the version before that. */
  const write = (count) => {
    const [draft, { version }] = [new Draft(current), current];
    for (let at = 0; at < count; at++) draft.put('works', { id: `${at}`, cluster: `c${at}`, template, options: {} });
    const changes = draft.changes();
    for (const { table, key, after } of changes) current.set(table, key, after);
    current.version = draft.version;
    for (const subscriber of subscribers) subscriber.changed(changes);
    return version;
  };
  return { current, write, since: (version) => cache.since(hubKinds.work, version)?.length ?? 'expired' };
}

test('while nobody watches Works, a watch can begin after a few changes, and expires rather than miss any', () => {
  const { write, since } = hubWithCache();
  const versions = [write(1), write(2001), write(1500), write(1500)];
  expect(versions.map(since)).toEqual(['expired', 'expired', 'expired', 1500]);
});

test('once Works are watched, a large change is kept', () => {
  const { write, since } = hubWithCache();
  since(0);
  expect(since(write(2001))).toBe(2001);
});

test("a cluster's namespace lists its Works, and no other namespace does", () => {
  const { current, write } = hubWithCache();
  write(3);
  const namesIn = (namespace) => [...listViews(current, hubKinds.work, { namespace })].map(({ name }) => name);
  expect(['karmada-es-c1', 'karmada-xx-c1', 'c1'].map(namesIn)).toEqual([['web-1'], [], []]);
});

test('an event that is sent late does not show as ready a template that never was', () => {
  const hub = new Simulation();
  keepTotals(hub.catalog);
  const { cache } = watchCacheOf(hub.catalog);
  onTestFinished(() => cache.close());
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { namespace: 'shop', name: 'web' }, spec: {} };
  const apply = (objects) => {
    hub.commit((transaction) => applyObjects(transaction, objects, { app: 'shop', to: 'all' }));
    hub.schedule();
  };
  hub.join('a', {});
  apply([pod]);
  const { after } = cache.since({ group: '', kind: 'Pod' }, 0).at(-1);
  const notReady = { observedGeneration: 0, conditions: [{ type: 'Reconciling', status: 'True' }] };
  expect(after.render().status).toMatchObject(notReady);

  hub.commit(({ draft }) => draft.delete('objects', keyOf(refOf(pod))));
  hub.schedule();
  hub.report();
  hub.schedule();
  expect(hub.state.all('bindings')).toEqual([]);
  expect(after.render().status).toMatchObject(notReady);

  apply([pod]);
  hub.report();
  expect(after.render().status).toMatchObject(notReady);
});
