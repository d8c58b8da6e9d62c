import { expect, onTestFinished, test } from 'vitest';
import { AgentStore } from '../agent-store.ts';
import { generateKey } from '../codec.ts';
import { memberKeys } from '../layout.ts';
import { redisForTest } from '../redis/redis.fixture.ts';
import { LeaseLost } from './agent-side.ts';

const member = { name: 'one', id: 'id', dataKey: generateKey() };
const work = (generation) => ({ id: 'w', generation, manifest: {} });

async function bothSides() {
  const { redis, options, open } = await redisForTest();
  const store = await open();
  const hub = store.member(member);
  await hub.configure({ workers: 1 });
  const agents = await AgentStore.open(options);
  onTestFinished(() => agents.close());
  return { redis, store, hub, agents, agent: await agents.acquire(member, 'first') };
}

function consume(agent, handle) {
  const consumer = agent.consume({ workers: 4, handle, onError: () => {} });
  onTestFinished(() => consumer.close(1000));
}

test.each([
  ['ends well', () => Promise.resolve()],
  ['throws', () => Promise.reject(new Error('failed'))],
])('a key that is added while its job is active runs again, when that job %s', async (_, end) => {
  const { agent } = await bothSides();
  let runs = 0;
  consume(agent, async ({ key }) => {
    if (++runs > 1) return;
    await agent.enqueue([key]);
    await end();
  });
  await agent.enqueue(['["","ClusterRole","","a:b"]']);
  await expect.poll(() => runs).toBe(2);
});

test('a key waits at most once', async () => {
  const { agent } = await bothSides();
  const keys = [];
  await agent.enqueue(['a', 'a', 'b', 'a', 'last']);
  consume(agent, async ({ key }) => void keys.push(key));
  await expect.poll(() => keys).toEqual(['a', 'b', 'last']);
});

test('a hub that has not seen the latest dispatch cannot write an older Work', async () => {
  const { hub, agent } = await bothSides();
  const [paused, running] = [await hub.dispatched(), await hub.dispatched()];
  expect(await hub.dispatch(running, [['key', work(2)]])).toBe(true);
  expect(await hub.dispatch(paused, [['key', work(1)]])).toBe(false);
  expect((await agent.load('key')).work.generation).toBe(2);
});

test('a key stays due if its Work changed while the agent worked on it', async () => {
  const { hub, agent, redis } = await bothSides();
  await hub.dispatch(await hub.dispatched(), [['key', work(2)]]);
  const isDue = async () => (await redis.zscore(memberKeys(member).due, 'key')) !== null;

  await agent.conclude('key', work(1), { record: {} });
  expect(await isDue()).toBe(true);
  await agent.conclude('key', work(2), { record: {} });
  expect(await isDue()).toBe(false);
});

test('a report that comes while the last is being folded is not cleared with it', async () => {
  const { hub, agent } = await bothSides();
  await agent.conclude('key', undefined, { record: {}, report: { generation: 1 } });
  const batch = await hub.reports();
  await agent.conclude('key', undefined, { record: {}, report: { generation: 2 } });
  await batch.clear();
  expect((await hub.reports()).reports).toEqual([{ key: 'key', report: { generation: 2 } }]);
});

test('one agent holds a lease at a time, and one that lost it can save nothing', async () => {
  const { agent, agents } = await bothSides();
  expect(await agents.acquire(member, 'second')).toBeUndefined();
  expect(await agents.acquire(member, 'first')).toBeDefined();

  await expect(agent.renew()).rejects.toThrow(LeaseLost);
  await expect(agent.noteAttempt('key', {})).rejects.toThrow(LeaseLost);
  await expect(agent.conclude('key', undefined, { record: {} })).rejects.toThrow(LeaseLost);
});

test("all of a cluster's keys lie under its own hash tag, and go when it is no longer a member", async () => {
  const { hub, store, redis } = await bothSides();
  await hub.dispatch(await hub.dispatched(), [['key', work(1)]]);
  const tags = async () => new Set((await redis.keys('*')).map((key) => /^flotilla:\{(.*?)\}:/.exec(key)?.[1]));
  expect(await tags()).toEqual(new Set(['hub', 'one.id']));
  await store.eraseFormerMembers();
  expect(await tags()).toEqual(new Set());
});
