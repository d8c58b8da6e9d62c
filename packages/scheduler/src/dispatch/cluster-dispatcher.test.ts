import { expect, onTestFinished, test, vi } from 'vitest';
import { ClusterDispatcher } from './cluster-dispatcher.ts';

test('a parked Work is looked at again on a cluster that is never quiet for a minute', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const member = { name: 'm', id: '1' };
  const work = { id: 'w', generation: 1, cluster: 'm', template: 'parked', revision: 'r', options: {} };
  const rows = { members: () => member, works: (key) => (key.includes('parked') ? work : undefined) };
  const current = {
    get: (table, key) => (table === 'revisions' ? { manifest: {} } : rows[table]?.(key)),
    find: () => [work],
  };
  const side = {
    configure: vi.fn(),
    markSynced: vi.fn(),
    dispatched: async () => ({ id: '', stamps: new Map() }),
    dispatch: vi.fn(async () => true),
  };
  const store = { catalog: { current, refresh: vi.fn() }, member: () => side, replicated: vi.fn() };
  let blocker = { template: 'blocker' };
  const rules = [];
  const shared = { prerequisites: () => ({ blocking: () => blocker }), healthRules: () => rules };
  const dispatcher = new ClusterDispatcher(store, member, shared, { pass: async () => {} }, console);

  await vi.advanceTimersByTimeAsync(1000);
  expect(side.dispatch).not.toHaveBeenCalled();
  blocker = undefined;
  for (let times = 0; times < 4; times++) {
    dispatcher.workChanged('other');
    await vi.advanceTimersByTimeAsync(30_000);
  }
  await dispatcher.stop();
  expect(side.dispatch).toHaveBeenCalledOnce();
});
