import { expect, onTestFinished, test, vi } from 'vitest';
import { ClusterDispatcher } from './cluster-dispatcher.ts';

/** A dispatcher on a simulated store, in which one cluster has these Works. */
function dispatching(templates, blocking = () => undefined) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const state = { member: { name: 'm', id: '1', access: { token: 'old' } } };
  const works = templates.map((template) => ({
    id: template,
    generation: 1,
    cluster: 'm',
    template,
    manifestId: 'r',
    options: {},
  }));
  const rows = {
    members: () => state.member,
    works: (key) => works.find(({ template }) => key === `m/${template}`),
    manifests: () => ({ manifest: {} }),
  };
  const side = {
    configure: vi.fn(async () => true),
    dispatched: async () => ({ id: '', generations: new Map() }),
    dispatch: vi.fn(async () => true),
  };
  const current = { get: (table, key) => rows[table]?.(key), find: () => works };
  const catalog = { current, history: { era: 1 }, refresh: vi.fn() };
  const store = {
    catalog,
    member: () => side,
    durableHistory: async () => catalog.history,
    follower: { onResyncNeeded: () => () => {} },
  };
  const rules = [];
  const shared = { prerequisites: () => ({ blocking }), healthRules: () => rules, inTurn: (_, run) => run() };
  const dispatcher = new ClusterDispatcher(store, state.member, shared, { warn: () => {} });
  onTestFinished(() => dispatcher.stop());
  return { dispatcher, side, catalog, state };
}

test('a parked Work is looked at again on a cluster that is never quiet for a minute', async () => {
  let blocker = { template: 'blocker' };
  const { dispatcher, side } = dispatching(['parked'], () => blocker);
  const sent = () => side.dispatch.mock.calls.flatMap(([, batch]) => batch.map(([key]) => key));

  await vi.advanceTimersByTimeAsync(1000);
  expect(sent()).toEqual([]);
  blocker = undefined;
  for (let times = 0; times < 4; times++) {
    dispatcher.workChanged('other');
    await vi.advanceTimersByTimeAsync(30_000);
  }
  expect(sent().filter((key) => key !== 'other')).toEqual(['parked']);
});

test('an older copy of a parked Work is suspended before agents are told that the Works are up to date', async () => {
  let blocker = { template: 'blocker' };
  const { dispatcher, side } = dispatching(['parked', 'new'], () => blocker);
  side.dispatched = async () => ({ id: '', generations: new Map([['parked', 'parked:older']]) });
  await vi.advanceTimersByTimeAsync(100);
  expect(side.dispatch.mock.calls).toMatchObject([
    [{}, [['parked', { generation: 0, options: { suspended: true } }]], { era: 1 }],
  ]);

  blocker = undefined;
  dispatcher.stateChanged('blocker');
  await vi.advanceTimersByTimeAsync(100);
  expect(new Map(side.dispatch.mock.lastCall[1]).get('parked')).toMatchObject({ generation: 1, options: {} });
  expect(side.dispatch.mock.lastCall[1].filter(([, work]) => work.options.suspended)).toEqual([]);
});

test('a hub that was cut off reads the catalog before it writes settings again', async () => {
  const { side, catalog, state } = dispatching([]);
  side.configure.mockRejectedValueOnce(new Error('Connection is closed'));
  await vi.advanceTimersByTimeAsync(100);
  catalog.refresh.mockImplementation(() => (state.member = { ...state.member, access: { token: 'new' } }));
  await vi.advanceTimersByTimeAsync(1000);
  expect(side.configure.mock.calls.map(([{ access }]) => access.token)).toEqual(['old', 'new']);
});

test('agents are told that the Works are up to date only with the last batch, also after a restore', async () => {
  const templates = Array.from({ length: 150 }, (_, at) => `t${at}`);
  const { dispatcher, side, catalog } = dispatching(templates);
  await vi.advanceTimersByTimeAsync(100);
  catalog.history = { era: 2 };
  for (const template of templates) dispatcher.workChanged(template);
  await vi.advanceTimersByTimeAsync(100);
  expect(side.dispatch.mock.calls.map(([, , upTo]) => upTo?.era)).toEqual([undefined, 1, undefined, 2]);
});

test('a Work is sent once for each generation, and not if the keys have it already', async () => {
  let blocker = { template: 'blocker' };
  const { dispatcher, side } = dispatching(['parked', 'known'], ({ template }) =>
    template === 'parked' ? blocker : undefined,
  );
  side.dispatched = async () => ({
    id: '',
    generations: new Map([
      ['known', 'known:1'],
      ['gone', 'gone:1'],
    ]),
  });
  dispatcher.workChanged('known');
  await vi.advanceTimersByTimeAsync(100);
  blocker = undefined;
  dispatcher.workChanged('parked');
  await vi.advanceTimersByTimeAsync(100);
  for (const template of ['blocker', 'parked', 'known']) dispatcher.stateChanged(template);
  await vi.advanceTimersByTimeAsync(200_000);
  expect(side.dispatch.mock.calls.map(([, batch]) => batch.map(([key]) => key))).toEqual([['gone'], ['parked']]);
});
