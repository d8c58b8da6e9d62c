import { expect, onTestFinished, test, vi } from 'vitest';
import { applyObjects } from '../../applications/apply.ts';
import { deleteObjects } from '../../applications/delete.ts';
import { Simulation } from '../../planning/simulation.fixture.ts';
import { fleetStatus } from '../../status/fleet-status.ts';
import { startCollector } from './collector.ts';

test('a report that calls for a new decision leaves its template Scheduling', async () => {
  const hub = new Simulation();
  const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'shop', name: 'settings' } };
  hub.join('a', {});
  hub.commit((transaction) => applyObjects(transaction, [settings], { app: 'shop', to: 'all' }));
  hub.schedule();
  hub.commit((transaction) => deleteObjects(transaction, { app: 'shop' }));
  hub.schedule();
  const placements = () => fleetStatus(hub.state, {}).templates.map(({ placement }) => placement);
  expect(placements()).toEqual(['Deleted']);

  const [{ id, template, generation }] = hub.state.all('works');
  const report = { state: 'Removed', message: '', workId: id, generation, at: 1 };
  const agent = {
    reports: { uncollected: () => ({ reports: new Map([[template, report]]), markCollected() {} }) },
    heartbeat: () => ({ ready: true, at: Date.now() }),
    capacityOtherThan() {},
  };
  const eventWriter = { add: vi.fn(), flush: () => Promise.reject(new Error('full')), expire: async () => {} };
  const store = { eventWriter, member: () => agent, follower: { onAnnouncement: () => () => {} } };
  const catalog = { current: hub.state, subscribe: () => () => {}, transact: async (write) => hub.store(write) };
  const collector = startCollector(
    store,
    catalog,
    { warn: (text) => expect(text).toBe('Cannot record Events: full') },
    { count() {} },
  );
  onTestFinished(() => collector.stop());
  await expect.poll(() => hub.state.all('works')).toEqual([]);
  expect(placements()).toEqual(['Scheduling']);
  expect(eventWriter.add.mock.calls).toMatchObject([[{ template, apiVersion: 'v1', reason: 'Removed' }]]);
  hub.schedule();
  expect(placements()).toEqual([]);
});

test('reports on another server than the catalog count as collected only once their commit is durable', async () => {
  const hub = new Simulation();
  hub.join('a', {});
  const [markCollected, warn] = [vi.fn(), vi.fn()];
  const agent = {
    isApartFromCatalog: true,
    reports: { uncollected: () => ({ reports: new Map([['key', {}]]), markCollected }) },
    heartbeat() {},
    capacityOtherThan() {},
  };
  let announce;
  const store = {
    eventWriter: { flush: async () => {}, expire: async () => {} },
    member: () => agent,
    follower: { onAnnouncement: (listener) => ((announce = listener), () => {}) },
    durableHistory: vi.fn().mockRejectedValue(new Error('no replica')),
  };
  const catalog = { current: hub.state, subscribe: () => () => {}, transact: async (write) => hub.store(write) };
  const collector = startCollector(store, catalog, { warn }, { count() {} });
  onTestFinished(() => collector.stop());
  await expect.poll(() => warn).toHaveBeenCalledWith('Cannot collect status: no replica');
  expect(markCollected).not.toHaveBeenCalled();

  store.durableHistory.mockResolvedValue({});
  announce({ name: 'a' });
  await expect.poll(() => markCollected).toHaveBeenCalledWith(hub.state.version);
});
