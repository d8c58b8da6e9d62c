import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Queue } from 'bullmq';
import { expect, onTestFinished, test, vi } from 'vitest';
import { AgentStore } from '../agent-store.ts';
import { Codec } from '../codec.ts';
import { readKeyFile } from '../encryption-keys/key-file.ts';
import { nameOfEvent } from '../events/event.ts';
import { hubKeys, memberKeys } from '../layout.ts';
import { auditActions, redisForTest } from '../redis/redis.fixture.ts';
import { migrateMemberKeys } from './member-keys.ts';
import { migrateRows } from './rows.ts';

const saved = (name) => fileURLToPath(new URL(`../../../../test/fixtures/stores/0.1.0/${name}`, import.meta.url));
const [key, hubName] = [await readKeyFile(saved('hub.key')), 'saved'];
const settings = '["","ConfigMap","shop","settings"]';

/** A real Redis with the data that release 0.1.0 left. */
async function oldStore() {
  const { redis, options, open } = await redisForTest();
  const commands = readFileSync(saved('redis.jsonl'), 'utf8').trim().split('\n');
  await Promise.all(commands.map((line) => redis.call(...JSON.parse(line))));
  const openAgent = async () => {
    const agents = await AgentStore.open({ ...options, key });
    onTestFinished(() => agents.close());
    return agents;
  };
  return { redis, openAgent, open: (overrides = {}) => open({ key, hubName, ...overrides }) };
}

/** Does what a dispatcher does first, and gives the cluster to an agent. */
async function serve(hub, agents, member) {
  const side = hub.member(member);
  const known = await side.dispatched();
  await side.configure({ hubName, access: member.access }, known);
  await side.dispatch(known, [], hub.catalog.history);
  return agents.acquire(member, 'agent');
}

test('hubs that start at once migrate the catalog once, and it stays sealed', async () => {
  const { redis, open } = await oldStore();
  const sealedRows = async () => (await redis.hvals(hubKeys.rows)).filter((text) => !text.startsWith('{')).length;
  const sealed = await sealedRows();

  const [first, ...others] = (await Promise.all([open(), open(), open()])).map(({ catalog }) => catalog.current);
  for (const other of others) expect(new Set(other.all('objects'))).toEqual(new Set(first.all('objects')));
  expect(first.all('works').map(({ manifestId }) => first.get('manifests', manifestId)?.template)).toEqual(
    first.all('works').map(({ template }) => template),
  );
  expect(await redis.hmget(hubKeys.head, 'format', 'version')).toEqual(['2', '109']);
  expect(first.get('objects', '["flotilla.dev","Application","","shop"]')).toMatchObject({ implicit: true });
  expect(await sealedRows()).toBe(sealed + 1);
});

test('the audit log moves out of the catalog, in its order', async () => {
  const { redis, open } = await oldStore();
  const rows = Object.entries(await redis.hgetall(hubKeys.rows)).filter(([field]) => field.startsWith('audit:done/'));
  const bySlot = rows.map(([, text]) => JSON.parse(text)).sort((a, b) => a.slot - b.slot);
  expect(bySlot.length).toBeGreaterThan(5);
  expect(await auditActions(await open())).toEqual(bySlot.map(({ entry }) => entry.action));
  expect((await redis.hkeys(hubKeys.rows)).filter((field) => field.startsWith('audit'))).toEqual([]);
});

test('Events move out of the catalog, and keep their names and counts', async () => {
  const { redis, open } = await oldStore();
  const eventRows = async () =>
    Object.entries(await redis.hgetall(hubKeys.rows)).filter(([field]) => field.startsWith('events:'));
  const before = (await eventRows()).map(([, text]) => JSON.parse(text));
  expect(before.length).toBeGreaterThan(5);
  const { events } = await open();
  for (const event of before) expect(await events.get(nameOfEvent(event))).toEqual(event);
  expect(await eventRows()).toEqual([]);
});

test("the dashboard's sessions keep their expiry under their new name", async () => {
  const { redis, open } = await oldStore();
  await redis.set('flotilla:{hub}:pass:id', new Codec(key).seal({ id: 'id', holder: 'admin' }), 'PX', 100_000);
  expect(await (await open()).sessions.holderOf('id')).toBe('admin');
  expect(await redis.pttl(hubKeys.session('id'))).toBeGreaterThan(0);
});

test('a hub of another name and a push agent leave a store of format 1 as it is', async () => {
  const { redis, open, openAgent } = await oldStore();
  const rows = await redis.hgetall(hubKeys.rows);
  await expect(open({ hubName: 'other' })).rejects.toThrow('--name saved');
  await expect(openAgent()).rejects.toThrow(/format 1.*Start a hub/);
  expect(await redis.hgetall(hubKeys.rows)).toEqual(rows);
});

test('a commit that the data folder remembers is still in the store after the migration', async () => {
  const { redis, open } = await oldStore();
  await redis.hset(hubKeys.head, 'history', JSON.stringify({ era: 5, writers: [['0123abcd', 109]], floor: 0 }));
  const remembering = (version) => ({ lastCommit: { read: async () => `5.0123abcd.${version.toString(36)}` } });
  await expect(open(remembering(109))).resolves.toBeDefined();
  await expect(open(remembering(110))).rejects.toThrow('gone back in time');
});

test("a cluster's keys are closed to all agents if the hub dies midway, and keep their retries once another finishes", async () => {
  const { redis, open, openAgent } = await oldStore();
  const hub = await open();
  const member = hub.catalog.current.get('members', 'canary');
  const [keys, codec] = [memberKeys(member), new Codec(member.dataKey)];
  const retry = { failed: true, count: 3, notBefore: 4e12 };
  const record = codec.unpack(await redis.hget(keys.records, settings));
  await redis.hset(
    keys.records,
    settings,
    codec.pack({ ...record, setbacks: { stamp: 'w:2', ...retry } }),
    '',
    '1 old',
  );
  const dueAt = Date.now() + 100_000;
  await redis.multi().zadd(`${keys.prefix}:due`, dueAt, settings, 'inf', 'garbage').set(keys.lease, 'old').exec();
  await redis.set(`${keys.prefix}:queue:stalled-check`, 1, 'PX', 600_000);
  const dispatchId = await redis.get(keys.dispatch);

  vi.spyOn(redis, 'hgetall').mockRejectedValueOnce(new Error('killed'));
  await expect(migrateMemberKeys(redis, codec, keys)).rejects.toThrow('killed');
  const agents = await openAgent();
  expect(await agents.acquire(member, 'agent')).toBeUndefined();
  // These are what an agent and a hub of format 1 need.
  expect([await redis.get(keys.lease), await redis.hget(keys.config, 'settings')]).toEqual([null, null]);
  expect(await redis.get(keys.dispatch)).not.toBe(dispatchId);
  const wrappedKey = await redis.hget(keys.config, 'key');
  expect(() => new Codec(key).decode(wrappedKey)).toThrow(/store format 2.*upgrade this agent/);

  await Promise.all([migrateMemberKeys(redis, codec, keys), hub.member(member).dispatched()]);
  const loaded = await (await serve(hub, agents, member)).load(settings);
  const { id, manifestId } = hub.catalog.current.get('works', `canary/${settings}`);
  expect(loaded.work).toMatchObject({ id, manifestId });
  expect(loaded.record).toMatchObject({ applied: { manifestId }, failures: { workGeneration: 'w:2', ...retry } });
  expect(await redis.hget(keys.records, '')).toBe('1 old');
  const jobs = await new Queue('queue', { connection: redis, prefix: keys.prefix }).getDelayed();
  expect(jobs.map(({ data }) => data)).toEqual([{ keys: [settings] }]);
  expect(Math.abs(jobs[0].timestamp + jobs[0].delay - dueAt)).toBeLessThan(5000);
  expect(await redis.exists(['due', 'stamps', 'queue:stalled-check'].map((name) => `${keys.prefix}:${name}`))).toBe(0);
  expect((await hub.member(member).dispatched()).generations.get(settings)).toContain(id);
});

test("a copy is left where a member's latest Event says so", () => {
  const event = (cluster, reason, version) => ({
    table: 'events',
    row: { template: 'x', cluster, reason, version, message: 'why', lastAt: 7, applications: ['shop'] },
  });
  const events = [
    event('a', 'Left', 2),
    event('a', 'Applied', 1),
    event('b', 'Applied', 4),
    event('b', 'Left', 3),
    event('gone', 'Left', 5),
  ];
  const row = { template: 'x', cluster: 'a', message: 'why', leftAt: 7, applications: ['shop'], version: 2 };
  const members = ['a', 'b'].map((name) => ({ table: 'members', row: { name } }));
  expect(migrateRows([...events, ...members])).toEqual([{ table: 'leftCopies', key: 'a/x', row }]);
});

test('adopt: true comes to name the members that may already overwrite, in a rollout too', () => {
  const work = (cluster, overwrite) => ({ table: 'works', row: { cluster, template: 'x', options: { overwrite } } });
  const rows = [
    { table: 'objects', row: { key: 'x', adopt: true, applications: [] } },
    { table: 'staged', row: { template: 'x', editions: [{ revision: 1, source: { template: { adopt: true } } }] } },
    ...['a', 'b'].map((name) => ({ table: 'members', row: { name, id: `id-${name}` } })),
    work('a', true),
    work('b', false),
  ];
  migrateRows(rows);
  expect(rows[0].row.adopt).toEqual(['id-a']);
  expect(rows[1].row.snapshots).toEqual([{ revision: 1, desired: { template: { adopt: ['id-a'] } } }]);
});

test('the default number of workers comes to follow the latency, and any other stays', () => {
  const rows = [8, 3].map((workers) => ({ table: 'members', row: { workers, qps: 5 } }));
  migrateRows(rows);
  expect(rows.map(({ row }) => row)).toEqual([{ qps: 5 }, { workers: 3, qps: 5 }]);
});
