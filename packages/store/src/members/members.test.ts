import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { AgentStore } from '../agent-store.ts';
import { generateKey } from '../codec.ts';
import { memberKeys } from '../layout.ts';
import { redisForTest } from '../redis/redis.fixture.ts';
import { LeaseLost } from './agent-side.ts';

const member = { name: 'one', id: 'id', dataKey: generateKey() };
const report = (generation) => ({
  state: 'Applied',
  reason: '',
  message: '',
  workId: 'w',
  generation,
  at: 0,
  conflicts: 0,
});
const work = (generation) => ({ id: 'w', generation, manifest: {} });

async function bothSides() {
  const { redis, options, open } = await redisForTest();
  const store = await open();
  const hub = store.member(member);
  await hub.configure({ workers: 1, access: {} });
  const agents = await AgentStore.open(options);
  onTestFinished(() => agents.close());
  return { redis, store, hub, agents, agent: await agents.acquire(member, 'first') };
}

test('a hub that has not seen the latest dispatch cannot write an older Work', async () => {
  const { hub, agent } = await bothSides();
  const [paused, running] = [await hub.dispatched(), await hub.dispatched()];
  expect(await hub.dispatch(running, [['key', work(2)]])).toBe(true);
  expect(await hub.dispatch(paused, [['key', work(1)]])).toBe(false);
  expect((await agent.load('key')).work.generation).toBe(2);
});

test('a hub that has not seen the latest settings cannot write older ones', async () => {
  const { hub, agent } = await bothSides();
  const [cutOff, running] = [await hub.dispatched(), await hub.dispatched()];
  expect(await hub.configure({ access: { token: 'new' } }, running)).toBe(true);
  expect(await hub.configure({ access: { token: 'revoked' } }, cutOff)).toBe(false);
  expect((await agent.renew()).access.token).toBe('new');
});

test('a report that comes while the last is being collected is collected next', async () => {
  const { hub, agent } = await bothSides();
  await hub.dispatch(await hub.dispatched(), [['key', work(1)]]);
  await agent.saveResult('key', { record: {}, report: report(1) });
  const batch = await hub.reports.uncollected();
  await agent.saveResult('key', { record: {}, report: report(2) });
  await batch.markCollected(7);
  const next = await hub.reports.uncollected();
  expect([...next.reports]).toEqual([['key', report(2)]]);
  await next.markCollected(8);
  expect((await hub.reports.uncollected()).reports.size).toBe(0);
  expect([await hub.reports.keysAfter(7), await hub.reports.keysAfter(8)]).toEqual([['key'], []]);
});

test('a report lasts as long as its Work', async () => {
  const { hub, agent } = await bothSides();
  const dispatched = await hub.dispatched();
  await hub.dispatch(dispatched, [['key', work(1)]]);
  await agent.saveResult('key', { record: {}, report: report(1) });
  await (await hub.reports.uncollected()).markCollected(1);
  expect((await agent.load('key')).report).toEqual(report(1));
  await hub.dispatch(dispatched, [['key', undefined]]);
  await agent.saveResult('key', { record: {}, report: report(1) });
  expect([(await hub.reports.read(['key'])).size, await hub.reports.keysAfter(0)]).toEqual([0, []]);
});

const versionOf = (generation) => ({
  ...work(generation),
  templateUid: 't',
  manifestId: `m${generation}`,
  manifest: { data: randomBytes(5000).toString('hex') },
});

const recordOf = ({ id, templateUid, manifestId, manifest }) => ({
  uid: 'u',
  applied: { workId: id, templateUid, manifestId, manifest, accepted: [] },
});

test('the applied manifest is stored once while it is current, and outlives the Works that follow it', async () => {
  const { hub, agent, redis } = await bothSides();
  const [known, first] = [await hub.dispatched(), versionOf(1)];
  await hub.dispatch(known, [['key', first]]);
  await agent.recordAttempt('key', recordOf((await agent.load('key')).work));
  expect(await redis.hstrlen(memberKeys(member).records, 'key')).toBeLessThan(200);
  expect((await agent.load('key')).record).toEqual(recordOf(first));

  for (const next of [versionOf(2), versionOf(3), undefined]) {
    await hub.dispatch(known, [['key', next]]);
    const { work: loaded, record } = await agent.load('key');
    expect([loaded, record]).toEqual([next, recordOf(first)]);
    await agent.recordAttempt('key', record);
  }
  expect((await agent.load('key')).record).toEqual(recordOf(first));
});

test('a record keeps its manifest if the next Work was dispatched while the agent applied it', async () => {
  const { hub, agent } = await bothSides();
  const [known, first] = [await hub.dispatched(), versionOf(1)];
  await hub.dispatch(known, [['key', first]]);
  const loaded = await agent.load('key');
  await hub.dispatch(known, [['key', versionOf(2)]]);
  await agent.recordAttempt('key', recordOf(loaded.work));
  expect((await agent.load('key')).record).toEqual(recordOf(first));
});

test('a record whose Work was deleted by hand does not take the next Work for applied', async () => {
  const { hub, agent, redis } = await bothSides();
  const known = await hub.dispatched();
  await hub.dispatch(known, [['key', versionOf(1)]]);
  await agent.recordAttempt('key', recordOf((await agent.load('key')).work));
  await redis.del(memberKeys(member).works);
  await hub.dispatch(known, [['key', versionOf(2)]]);
  expect((await agent.load('key')).record).toEqual({ uid: 'u' });
});

test('one agent holds a lease at a time, and one that lost it can save nothing', async () => {
  const { agent, agents } = await bothSides();
  expect(await agents.acquire(member, 'second')).toBeUndefined();
  expect(await agents.acquire(member, 'first')).toBeDefined();

  await expect(agent.renew()).rejects.toThrow(LeaseLost);
  await expect(agent.recordAttempt('key', {})).rejects.toThrow(LeaseLost);
  await expect(agent.saveResult('key', { record: {} })).rejects.toThrow(LeaseLost);
});

test('a lease that has run out can be renewed, until another agent takes it', async () => {
  const { agent, agents, redis } = await bothSides();
  const runOut = () => redis.pexpire(memberKeys(member).lease, 200_000);
  await runOut();
  await agent.renew();
  expect(await agents.acquire(member, 'second')).toBeUndefined();
  await runOut();
  expect(await agents.acquire(member, 'second')).toBeDefined();
  await expect(agent.renew()).rejects.toThrow(LeaseLost);
});

test("all of a cluster's keys lie under its own hash tag, and go when it is no longer a member", async () => {
  const { hub, store, redis } = await bothSides();
  await hub.dispatch(await hub.dispatched(), [['key', work(1)]]);
  const tags = async () => new Set((await redis.keys('*')).map((key) => /^flotilla:\{(.*?)\}:/.exec(key)?.[1]));
  expect(await tags()).toEqual(new Set(['hub', 'one.id']));
  await store.eraseFormerMembers();
  expect(await tags()).toEqual(new Set(['hub']));
});

test('an agent renews many leases together, and one that is lost or damaged costs no other', async () => {
  const { redis, store, agents } = await bothSides();
  const members = Array.from({ length: 260 }, (_, index) => ({ ...member, name: `cluster-${index}` }));
  await Promise.all(members.map((one, workers) => store.member(one).configure({ workers, access: {} })));
  const countOf = async (section, pattern) => Number(pattern.exec(await redis.info(section))[1]);
  const connections = () => countOf('clients', /connected_clients:(\d+)/);
  const scripts = () => countOf('commandstats', /evalsha:calls=(\d+)/);
  const before = await connections();
  const sides = await Promise.all(members.map((one) => agents.acquire(one, 'first')));
  expect(await connections()).toBe(before + 1);

  const renewAll = () =>
    Promise.all(
      sides.map((side) =>
        side.renew().then(
          ({ workers }) => workers,
          (error) => error,
        ),
      ),
    );
  await renewAll();
  await redis.set(memberKeys(members[1]).lease, 'another');
  await redis.multi().del(memberKeys(members[2]).lease).sadd(memberKeys(members[2]).lease, 'damaged').exec();
  const scriptsBefore = await scripts();
  const lost = expect.any(LeaseLost);
  expect(await renewAll()).toEqual(members.map((_, index) => ([1, 2].includes(index) ? lost : index)));
  expect((await scripts()) - scriptsBefore).toBe(2);
});
