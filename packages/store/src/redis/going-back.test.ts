import { expect, onTestFinished, test, vi } from 'vitest';
import { AgentStore } from '../agent-store.ts';
import { generateKey } from '../codec.ts';
import { resyncRequestPrefix, memberKeys } from '../layout.ts';
import { LeaseLost } from '../members/agent-side.ts';
import { auditActions, audited, redisForTest } from './redis.fixture.ts';

const member = { name: 'one', id: 'id', dataKey: generateKey() };
const idsIn = (reader) => reader.all('manifests').map(({ id }) => id);
const commit = (store, id) => store.catalog.transact((draft) => draft.put('manifests', { id, template: 't' }));
const acknowledge = (store, id) => commit(store, id).then(() => store.waitUntilDurable());

function fileInMemory() {
  let text;
  return { read: async () => text, write: async (mark) => void (text = mark) };
}

/** `snapshot` gives a function that puts the data of that moment back. Each hub's recovery adds the row `paused`. */
async function rewindable() {
  const fixture = await redisForTest();
  const { redis, options } = fixture;
  const recover = vi.fn((draft) => draft.put('manifests', { id: 'paused', template: 't' }));
  const snapshot = async (pattern = '*') => {
    const dump = async (key) => ['restore', key, 0, await redis.dumpBuffer(key)];
    const commands = await Promise.all((await redis.keys(pattern)).map(dump));
    return async () => redis.multi([['del', ...(await redis.keys(pattern))], ...commands]).exec();
  };
  const openAgents = async (login = '') => {
    const agents = await AgentStore.open({ ...options, redisUrl: options.redisUrl.replace('//', `//${login}`) });
    onTestFinished(() => agents.close());
    return agents;
  };
  return { redis, recover, snapshot, openAgents, open: (more) => fixture.open({ recover, ...more }) };
}

async function following(store) {
  const follower = await store.follower.start(() => {});
  onTestFinished(() => follower.stop());
  return store;
}

async function dispatch(store, generation) {
  await commit(store, `generation ${generation}`);
  const side = store.member(member);
  const known = await side.dispatched();
  await side.configure({ workers: 1, access: {} }, known);
  const history = await store.durableHistory(store.catalog.current.version);
  await side.dispatch(known, [['key', { id: 'w', generation, manifest: {} }]], history);
}

test('a running hub recovers before anyone reads, and a second hub that knows of the loss does not do so again', async () => {
  const { open, snapshot, recover } = await rewindable();
  const lastCommit = fileInMemory();
  const [first, second] = [await open(), await open({ lastCommit })];
  await acknowledge(first, 'kept');
  const goBack = await snapshot();
  await acknowledge(second, 'lost');
  await acknowledge(first, 'lost too');
  await goBack();

  const seen = [];
  first.catalog.subscribe({ reset: () => seen.push(idsIn(first.catalog.current).sort()) });
  await first.catalog.refresh();
  expect(seen).toEqual([['kept', 'paused']]);
  await second.catalog.refresh();
  await open({ lastCommit });
  expect(recover.mock.calls).toEqual([[expect.anything(), undefined, 0]]);

  await acknowledge(first, 'later');
  await goBack();
  await first.catalog.refresh();
  expect(recover).toHaveBeenCalledTimes(2);
});

test("a hub that was alone goes by its own mirror's credentials", async () => {
  const { open, snapshot, recover } = await rewindable();
  const hub = await open();
  await acknowledge(hub, 'kept');
  const goBack = await snapshot();
  await acknowledge(hub, 'lost');
  const refresh = vi.spyOn(hub.catalog, 'refresh');
  await following(hub);
  await expect.poll(() => refresh.mock.settledResults.length).toBeGreaterThan(2);
  await goBack();

  await hub.catalog.refresh();
  expect(idsIn(recover.mock.calls[0][1])).toEqual(['kept', 'lost']);
});

test('a recovery puts back the audit entries that the hub has seen, each once', async () => {
  const { open, snapshot, recover } = await rewindable();
  const hub = await open();
  await hub.catalog.transact((draft) => draft.audit(audited('kept')));
  const goBack = await snapshot();
  await hub.catalog.transact((draft) => draft.audit({ ...audited('lost'), time: '2026-02-01T00:00:00Z' }));
  await hub.waitUntilDurable();
  await goBack();

  await hub.catalog.refresh();
  expect(recover.mock.calls[0][2]).toBe(Date.parse(audited('kept').time));
  expect(await auditActions(hub)).toEqual(['kept', 'lost']);
});

test('a hub that starts notices by its file, even after a hub without one has gone on past it', async () => {
  const { open, snapshot, recover } = await rewindable();
  const lastCommit = fileInMemory();
  const hub = await open({ lastCommit });
  await acknowledge(hub, 'kept');
  const goBack = await snapshot();
  await acknowledge(hub, 'lost');
  await goBack();

  const unaware = await open();
  for (const id of ['a', 'b', 'c']) await acknowledge(unaware, id);
  expect(recover).not.toHaveBeenCalled();
  expect(idsIn((await open({ lastCommit })).catalog.current)).toContain('paused');
});

test('a crash that takes only what was never acknowledged starts no recovery', async () => {
  const { open, snapshot, recover } = await rewindable();
  const lastCommit = fileInMemory();
  const hub = await open({ lastCommit });
  await acknowledge(hub, 'kept');
  const crash = await snapshot();
  await commit(hub, 'not synced');
  await crash();

  await expect(hub.waitUntilDurable()).rejects.toThrow('may yet lose it');
  expect(idsIn((await open({ lastCommit })).catalog.current)).toEqual(['kept']);
  await acknowledge(hub, 'next');
  expect(idsIn((await open({ lastCommit })).catalog.current).sort()).toEqual(['kept', 'next', 'not synced']);
  expect(recover).not.toHaveBeenCalled();
});

test('an empty store is a new hub, and only the return of an old one starts a recovery', async () => {
  const { open, snapshot, recover, redis } = await rewindable();
  const lastCommit = fileInMemory();
  const hub = await open({ lastCommit });
  await acknowledge(hub, 'old');
  const comeBack = await snapshot();

  await redis.flushall();
  await commit(hub, 'a term of leading');
  await comeBack();
  expect(idsIn((await open({ lastCommit })).catalog.current)).toEqual(['old']);
  await redis.flushall();
  await acknowledge(hub, 'new');
  expect(idsIn((await open({ lastCommit })).catalog.current)).toEqual(['new']);
  expect(recover).not.toHaveBeenCalled();

  await comeBack();
  expect(idsIn((await open({ lastCommit })).catalog.current).sort()).toEqual(['old', 'paused']);
});

test.each(['its memory', "the member's label"])(
  'an agent that knows better by %s stops, and has a hub with no memory recover',
  async (source) => {
    const { open, snapshot, recover, openAgents } = await rewindable();
    const gone = await open();
    await dispatch(gone, 1);
    let agents = await openAgents();
    let serving = await agents.acquire(member, 'agent');
    const goBack = await snapshot();
    await dispatch(gone, 2);
    const { commit: label } = (await serving.load('key')).work;
    expect(label).toMatch(/^[0-9a-z][0-9a-z.]{0,61}[0-9a-z]$/);
    await goBack();

    if (source !== 'its memory') serving = await (agents = await openAgents()).acquire(member, 'agent');
    await expect(serving.load('key', source === 'its memory' ? undefined : label)).rejects.toThrow(LeaseLost);
    await expect(serving.load('another')).rejects.toThrow(LeaseLost);
    const hub = await following(await open());
    expect(await agents.acquire(member, 'agent')).toBeUndefined();
    await expect.poll(() => recover).toHaveBeenCalledOnce();

    await dispatch(hub, 3);
    expect((await (await agents.acquire(member, 'agent')).load('key', label)).work.generation).toBe(3);
  },
);

test("a catalog that goes back alone is told by a cluster's keys, before any Work is dispatched", async () => {
  const { open, snapshot, recover } = await rewindable();
  const gone = await open();
  await dispatch(gone, 1);
  const goBack = await snapshot('*{hub}*');
  await dispatch(gone, 2);
  await goBack();

  const hub = await open();
  await hub.member(member).dispatched();
  await hub.catalog.refresh();
  expect(recover).toHaveBeenCalledOnce();
});

test("an agent whose Redis user may not ask for the server's ID serves all the same", async () => {
  const { open, openAgents, redis } = await rewindable();
  await dispatch(await open(), 1);
  await redis.acl('SETUSER', 'agent', 'on', '>secret', 'allkeys', 'allchannels', '+@all', '-@dangerous');
  expect(await (await openAgents('agent:secret@')).acquire(member, 'agent')).toBeDefined();
});

test('a session that was ended does not come back with older data', async () => {
  const { open, snapshot } = await rewindable();
  const hub = await open();
  await acknowledge(hub, 'kept');
  await hub.sessions.issue('session', 'admin', 60_000);
  const goBack = await snapshot();
  expect(await hub.sessions.redeem('session')).toBe('admin');
  await acknowledge(hub, 'lost');
  await goBack();
  expect(await hub.sessions.holderOf('session')).toBeUndefined();
});

test('a commit that no hub signed stops no agent and pauses nothing', async () => {
  const { open, recover, openAgents, redis } = await rewindable();
  const hub = await following(await open());
  await dispatch(hub, 1);
  const serving = await (await openAgents()).acquire(member, 'agent');
  const edited = (await serving.load('key')).work.commit.split('.').with(2, 'zzz').join('.');
  expect((await serving.load('key', edited)).work.generation).toBe(1);

  const heard = new Promise((resolve) => hub.follower.onResyncNeeded(member, resolve));
  await redis.publish(memberKeys(member).reports, resyncRequestPrefix + edited);
  await heard;
  await hub.catalog.refresh();
  expect(recover).not.toHaveBeenCalled();
});
