import { expect, onTestFinished, test, vi } from 'vitest';
import { AgentStore } from '../agent-store.ts';
import { generateKey } from '../codec.ts';
import { hubKeys } from '../layout.ts';
import { redisForTest } from '../redis/redis.fixture.ts';

const load = { workers: 0, active: 0, handled: 0 };

/** Gives every cluster to one agent. */
const allTo = (chosen) => (addresses, agents) =>
  agents.map(({ id, startedAt }) => ({ id, startedAt, addresses: id === chosen ? addresses.toSorted() : [] }));

async function fleet() {
  const { redis, options, open } = await redisForTest();
  const hub = await open();
  const join = (name, config = { access: {} }) =>
    hub.member({ name, id: '1', dataKey: generateKey() }).configure(config);
  const agent = async (id) => {
    const store = await AgentStore.open(options);
    onTestFinished(() => store.close());
    const self = { id, clusters: [], startedAt: 1, memoryBytes: 0, load };
    const checkIn = (assign) => store.checkIn(self).then(async () => [...(await store.shareOf(id, assign))]);
    return { store, checkIn };
  };
  return { redis, hub, join, agent };
}

test('one agent reassigns when a cluster or an agent comes or goes, and the others follow', async () => {
  const { hub, join, agent } = await fleet();
  const [x, y, assign] = [await agent('x'), await agent('y'), vi.fn(allTo('y'))];
  const both = async () => [await x.checkIn(assign), await y.checkIn(assign)];
  await join('a');
  await join('pulling', {});
  expect([await both(), await both(), assign.mock.calls.length]).toEqual([[[], ['a.1']], [[], ['a.1']], 2]);

  await join('b');
  expect([await both(), assign.mock.calls.length]).toEqual([[[], ['a.1', 'b.1']], 3]);
  expect(assign.mock.lastCall[2]).toContainEqual({ id: 'y', startedAt: 1, addresses: ['a.1'] });

  await y.store.checkOut('y');
  expect(await x.checkIn(allTo('x'))).toEqual(['a.1', 'b.1']);
  // The catalog has none of these clusters.
  await hub.eraseFormerMembers();
  expect(await x.checkIn(allTo('x'))).toEqual([]);
});

test('a check-in at rest reads neither the members nor the shares', async () => {
  const { redis, join, agent } = await fleet();
  await join('a');
  const x = await agent('x');
  await x.checkIn(allTo('x'));
  await redis.multi().set(hubKeys.members, 'unreadable').hset(hubKeys.assignment, 'shares', 'unreadable').exec();
  expect(await x.checkIn(allTo('x'))).toEqual(['a.1']);
});

test('of two agents that reassign at once, one decides for both', async () => {
  const { join, agent } = await fleet();
  const [x, y] = [await agent('x'), await agent('y')];
  for (const one of [x, y]) await one.checkIn(allTo('neither'));
  await join('a');
  const shares = await Promise.all([x.checkIn(allTo('x')), y.checkIn(allTo('y'))]);
  expect(shares.flat()).toEqual(['a.1']);
});

test('an agent keeps its clusters while the assignment has no share for it', async () => {
  const { join, agent } = await fleet();
  await join('a');
  const x = await agent('x');
  await x.checkIn(allTo('x'));
  await join('b');
  expect(await x.checkIn(() => [{ id: 'y', startedAt: 1, addresses: ['a.1', 'b.1'] }])).toEqual(['a.1']);
});
