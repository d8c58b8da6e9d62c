import { Limiter, sleep } from '@flotilla/core';
import { Queue } from 'bullmq';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { AgentStore } from '../agent-store.ts';
import { generateKey } from '../codec.ts';
import { hubKeys, memberKeys } from '../layout.ts';
import { Admission } from '../queue/admission.ts';
import { redisForTest } from '../redis/redis.fixture.ts';

const member = { name: 'one', id: 'id', dataKey: generateKey() };
const { prefix } = memberKeys(member);
const noJobs = { waiting: 0, prioritized: 0, active: 0, delayed: 0 };
const named = (name, count) => Array.from({ length: count }, (_, index) => `${name}-${index}`);
const until = (read) => expect.poll(read, { timeout: 20_000, interval: 20 });

/** A hub's end of a queue on real Redis, and the same queue as BullMQ's own tools open it. */
async function cluster() {
  const { redis, options, open } = await redisForTest();
  const hub = (await open()).member(member);
  await hub.configure({ workers: 1, access: {} });
  const [known, agents] = [await hub.dispatched(), await AgentStore.open(options)];
  onTestFinished(() => agents.close());
  const tool = new Queue('queue', { connection: redis, prefix });
  const works = (keys) => keys.map((key) => [key, { id: 'w', generation: 1, manifest: {} }]);

  /** An agent whose runs end when the test says so, or at once. Unless it `compares`, it gets keys only from jobs. */
  const serve = async ({
    room = () => 1,
    holds = false,
    compares = false,
    pollMs = 3_600_000,
    admission = new Admission(),
  } = {}) => {
    const side = await agents.acquire(member, 'agent');
    const allKeys = vi.spyOn(side, 'allKeys');
    if (!compares) allKeys.mockResolvedValue([]);
    const [runs, endings] = [[], []];
    const run = (keys) => new Promise((end) => runs.push(keys) && (holds ? endings.push(end) : end()));
    const answer = (id) => side.answer(id, async () => ({ left: [] }));
    const handler = { room: () => room(runs), run, answer };
    const consumer = side.consume({
      handler,
      pace: { untilNext: () => pollMs },
      limiter: new Limiter(100),
      admission,
      onError: () => {},
    });
    onTestFinished(() => consumer.stopTaking());
    consumer.compareAll();
    if (compares) await until(() => allKeys.mock.settledResults[0]?.type).toBe('fulfilled');
    return { side, consumer, runs, endAll: () => endings.splice(0).forEach((end) => end()) };
  };
  const counts = () => tool.getJobCounts(...Object.keys(noJobs));
  return { redis, hub, known, tool, serve, counts, works, dispatch: (keys) => hub.dispatch(known, works(keys)) };
}

test("a job is active until its keys have run, and the hub reads the depths that BullMQ's tools show", async () => {
  const { hub, dispatch, serve, counts } = await cluster();
  for (const keys of [named('a', 20), named('b', 20), named('b', 30)]) await dispatch(keys);
  const { consumer, runs, endAll } = await serve({ holds: true, room: (taken) => (taken.length > 0 ? 0 : 1) });
  await consumer.requeue('retried', 3_600_000);
  await until(() => runs).toEqual([named('a', 20)]);
  const jobs = { waiting: 0, prioritized: 2, active: 1, delayed: 1 };
  expect([await counts(), await hub.queueDepth()]).toEqual([jobs, { jobs, works: 50 }]);
  endAll();
  await until(counts).toEqual({ ...jobs, active: 0 });
});

test('a dispatch, its job and the wake-up are sent in that order, in one write', async () => {
  const { hub, dispatch } = await cluster();
  await dispatch(['first']);
  const writes = vi.spyOn(hub.redis.stream, '_writev');
  await dispatch(['second']);
  expect(writes).toHaveBeenCalledTimes(1);
  expect(writes.mock.calls[0][0].map(({ chunk }) => chunk).join('')).toMatch(/:works.*:prioritized.*:wake-up/s);
});

test('a job does not overtake its dispatch after Redis has dropped its scripts', async () => {
  const { redis, tool, dispatch } = await cluster();
  await dispatch(['first']);
  await redis.script('FLUSH');
  // Another client loads BullMQ's script again.
  await tool.add('look', { keys: [] }, { priority: 1 });
  const monitor = await redis.monitor();
  onTestFinished(() => monitor.disconnect());
  const written = [];
  monitor.on('monitor', (_time, [name, key]) => /^(HSET|ZADD)$/.test(name) && written.push(key));
  await dispatch(['second']);
  const inOrder = [`${prefix}:works`, `${prefix}:queue:prioritized`];
  await until(() => written).toEqual(expect.arrayContaining(inOrder));
  expect(written.filter((key) => inOrder.includes(key))).toEqual(inOrder);
});

test('a job is taken when it is added, also after the wake-ups were cut off, and leaves nothing behind', async () => {
  const { redis, dispatch, serve } = await cluster();
  const { runs } = await serve();
  for (const key of ['a', 'b', 'c']) {
    if (key === 'c') await redis.call('CLIENT', 'KILL', 'TYPE', 'pubsub');
    await dispatch([key]);
    await until(() => runs.flat()).toContain(key);
  }
  await until(() => redis.keys('*:queue:[0-9a]*')).toEqual([]);
});

test('an idle queue is only read, and keeps no events', async () => {
  const { redis, dispatch, serve } = await cluster();
  await dispatch(['a']);
  const { runs } = await serve({ pollMs: 20 });
  await until(() => runs.flat()).toContain('a');
  await until(() => redis.xlen(`${prefix}:queue:events`)).toBe(0);
  const monitor = await redis.monitor();
  onTestFinished(() => monitor.disconnect());
  const commands = [];
  monitor.on('monitor', (_time, [name, ...args]) => args.join().includes(prefix) && commands.push(name.toLowerCase()));
  await until(() => commands.length).toBeGreaterThan(20);
  expect(new Set(commands)).toEqual(new Set(['evalsha', 'hget', 'exists']));
});

test('an agent with no room takes edits and questions past a backlog, and one without a member only questions', async () => {
  const { hub, dispatch, serve, counts } = await cluster();
  let room;
  await dispatch(named('backlog', 100));
  await dispatch(['backlog-50']);
  const { consumer, runs } = await serve({ room: () => room });
  expect(await hub.ask({ type: 'leave' }, 20_000)).toEqual({ left: [] });
  expect(runs).toEqual([]);
  room = 0;
  await dispatch(['edit']);
  await until(() => runs).toEqual([['backlog-50'], ['edit']]);
  await until(counts).toEqual({ ...noJobs, prioritized: 1 });
  room = 1;
  consumer.refill();
  await until(() => runs.at(-1)).toEqual(named('backlog', 100));
});

test('the next job is taken when one ends and leaves room', async () => {
  const { dispatch, serve } = await cluster();
  for (const name of ['a', 'b']) await dispatch(named(name, 20));
  let mostRuns = 1;
  const { runs, endAll } = await serve({ holds: true, room: ({ length }) => mostRuns - length });
  await until(() => runs).toHaveLength(1);
  // Lets the look that took the first job end.
  await sleep(200);
  mostRuns = 2;
  endAll();
  await until(() => runs).toEqual([named('a', 20), named('b', 20)]);
});

test('a question that nobody answers leaves the queue', async () => {
  const { redis, hub, counts } = await cluster();
  expect(await hub.ask({ type: 'leave' }, 10)).toBeUndefined();
  expect([await counts(), await redis.keys('*:queue:[0-9]*')]).toEqual([noJobs, []]);
});

test("a dead agent's active job stalls, and comes to the next", async () => {
  const { redis, tool, dispatch, serve, counts } = await cluster();
  await dispatch(['a']);
  const dead = await serve({ holds: true });
  await until(() => dead.runs).toEqual([['a']]);
  await dead.consumer.stopTaking();
  const [job] = await tool.getActive();
  expect(await redis.pttl(`${prefix}:queue:${job.id}:lock`)).toBeLessThanOrEqual(8000);
  // Skips the wait for the lock to run out.
  await redis.del(`${prefix}:queue:${job.id}:lock`);

  // With no room, it can only get the job as a stalled one.
  const next = await serve({ holds: true, room: () => 0 });
  await until(() => next.runs).toEqual([['a']]);
  expect(await tool.getActive()).toMatchObject([{ id: job.id, stalledCounter: 1 }]);
  next.endAll();
  await until(counts).toEqual(noJobs);
});

test('a long job keeps its lock, and goes back to the queue when its agent stops', async () => {
  const { redis, dispatch, serve, counts } = await cluster();
  await dispatch(['a']);
  const { consumer, runs } = await serve({ holds: true });
  await until(() => runs).toEqual([['a']]);
  await redis.pexpire(`${prefix}:queue:1:lock`, 3_600_000);
  await until(() => redis.pttl(`${prefix}:queue:1:lock`)).toBeLessThanOrEqual(8000);
  await consumer.stopTaking();
  await consumer.close();
  expect(await counts()).toEqual({ ...noJobs, prioritized: 1 });
});

test('an agent that was replaced hands the keys that it was running to the next', async () => {
  const { serve } = await cluster();
  const old = await serve();
  await old.consumer.stopTaking();
  await old.side.requeueForNextAgent(['not yet']);
  const { runs } = await serve();
  await old.side.requeueForNextAgent(['a']);
  await until(() => runs).toEqual([['a']]);
});

describe('a retry', () => {
  test('has one delayed job, whichever agents ask for it, until the key is settled', async () => {
    const { tool, serve, counts } = await cluster();
    const agents = [await serve(), await serve()];
    for (const hours of [1, 3, 2]) for (const { consumer } of agents) await consumer.requeue('a', hours * 3_600_000);
    expect(await tool.getDelayed()).toMatchObject([{ data: { keys: ['a'] }, delay: 2 * 3_600_000 }]);
    await agents[0].consumer.requeue('a', undefined);
    expect(await counts()).toEqual(noJobs);
  });

  test('runs at its time, and can ask for the next while it is active', async () => {
    const { serve, counts } = await cluster();
    const { consumer, runs, endAll } = await serve({ holds: true });
    for (const times of [1, 2, 3]) {
      await consumer.requeue('a', 30);
      endAll();
      await until(() => runs).toHaveLength(times);
    }
    endAll();
    await until(counts).toEqual(noJobs);
  });

  test('does not hold up a new dispatch of its key', async () => {
    const { dispatch, serve } = await cluster();
    const { consumer, runs } = await serve();
    await consumer.requeue('a', 3_600_000);
    await dispatch(['a']);
    await until(() => runs).toEqual([['a']]);
  });
});

describe('lost jobs', () => {
  /** An agent that has compared everything, and takes nothing more until `resume`. */
  async function pausedAgent({ dispatch, serve, counts }) {
    let room = 1;
    await dispatch(['old']);
    const agent = await serve({ room: () => room, pollMs: 50, compares: true });
    await until(() => agent.runs).toEqual([['old'], ['old']]);
    await until(counts).toEqual(noJobs);
    room = undefined;
    agent.runs.length = 0;
    return { ...agent, resume: () => (room = 1) };
  }

  test.each([
    ['drained', (tool) => tool.drain(true)],
    ['obliterated', (tool) => tool.obliterate({ force: true })],
  ])('are made up for when the queue is %s, though later jobs arrive', async (_, lose) => {
    const all = await cluster();
    const { consumer, runs, resume } = await pausedAgent(all);
    await all.dispatch(['dispatched']);
    consumer.add(['watched']);
    await consumer.requeue('retried', 10);
    await until(async () => (await all.tool.getJobs()).length).toBe(3);
    await lose(all.tool);
    await all.dispatch(['later']);
    resume();
    await until(() => new Set(runs.flat())).toEqual(new Set(['old', 'dispatched', 'watched', 'retried', 'later']));
  });

  test("are made up for when a hub dies after its dispatch, though a stale hub's job takes the place", async () => {
    const all = await cluster();
    const { runs, resume } = await pausedAgent(all);
    const link = { id: 'stale', after: all.known.lastJob };
    await all.dispatch(['dispatched']);
    await all.tool.drain();
    await all.tool.add('dispatch', { keys: ['stale'], dispatch: link }, { removeOnComplete: true });
    resume();
    await until(() => runs.flat()).toContain('dispatched');
  });

  test('are not suspected when jobs merely overtake each other', async () => {
    const all = await cluster();
    const { runs, resume } = await pausedAgent(all);
    await all.dispatch(named('change', 11));
    await all.dispatch(['edit']);
    resume();
    await until(() => runs).toHaveLength(2);
    await sleep(2500);
    expect(runs).toEqual([['edit'], named('change', 11)]);
  });
});

test('jobs do not pile up for a cluster with no agent, and the first agent looks at every key', async () => {
  const { dispatch, serve, counts } = await cluster();
  for (let edit = 0; edit < 400; edit++) await dispatch([edit === 399 ? 'last' : 'a']);
  expect((await counts()).prioritized).toBeLessThanOrEqual(251);
  const { runs } = await serve({ compares: true });
  await until(() => runs.flat()).toContain('last');
  await until(counts).toEqual(noJobs);
  await dispatch(['next']);
  await until(() => runs.at(-1)).toEqual(['next']);
});

test('agents that keep restarting, and an object that keeps changing, queue each key once', async () => {
  const { tool, dispatch, serve } = await cluster();
  await dispatch(named('a', 150));
  await tool.drain();
  let consumer;
  for (const start of [1, 2, 3]) {
    ({ consumer } = await serve({ room: () => 0, compares: true }));
    consumer.add([`start-${start}`]);
    await until(async () => (await tool.getJobs()).length).toBe(2 + start);
  }
  consumer.add(['a-1', 'start-3', 'new']);
  await until(async () => (await tool.getJobs()).map(({ data }) => data.keys)).toContainEqual(['new']);
});

test("a stale hub's job is withdrawn, and leaves no key of a cluster that has left", async () => {
  const { redis, hub, dispatch, works, counts } = await cluster();
  const stale = await hub.dispatched();
  await dispatch(['a']);
  expect(await hub.dispatch(stale, works(['b']))).toBe(false);
  expect(await counts()).toEqual({ ...noJobs, prioritized: 1 });
  await redis.del(await redis.keys(`${prefix}:*`));
  expect(await dispatch(['c'])).toBe(false);
  expect(await redis.keys(`${prefix}:*`)).toEqual([]);
});

describe("garbage in the queue's keys", () => {
  const lists = ['wait', 'prioritized', 'active', 'delayed', 'meta', 'events', 'marker', 'id', 'pc'];

  test('stops no dispatch, question or count, and the queue works again afterwards', async () => {
    const { redis, hub, dispatch, serve } = await cluster();
    for (const name of [...lists, '1']) {
      await redis.set(`${prefix}:queue:${name}`, 'garbage');
      expect(await dispatch([name])).toBe(true);
      await redis.set(`${prefix}:queue:${name}`, 'garbage');
      expect(await hub.ask({ type: 'leave' }, 1)).toBeUndefined();
      await redis.set(`${prefix}:queue:${name}`, 'garbage');
      expect(await hub.queueDepth()).toHaveProperty('works');
    }
    const { runs } = await serve({ compares: true });
    await until(() => runs.flat()).toEqual(expect.arrayContaining(lists));
  });

  test('cannot lead the hub to keys outside the queue', async () => {
    const { redis, hub } = await cluster();
    await redis.hset(hubKeys.rows, 'row', '{}');
    await redis.sadd(`${prefix}:queue:1:dependencies`, hubKeys.rows);
    await hub.ask({ type: 'leave' }, 1);
    expect(await redis.hget(hubKeys.rows, 'row')).toBe('{}');
  });

  test('cannot lead a push agent there either, which takes the queue over when the cluster changes its mode', async () => {
    const { redis, serve, counts } = await cluster();
    await redis.hset(hubKeys.rows, 'row', '{}');
    await redis.sadd(`${prefix}:queue:1:dependencies`, hubKeys.rows);
    const { consumer } = await serve();
    await consumer.requeue('a', 3_600_000);
    await consumer.requeue('a', undefined);
    expect([await counts(), await redis.hget(hubKeys.rows, 'row')]).toEqual([noJobs, '{}']);
  });

  test('a job of the wrong shape is counted, and then dropped', async () => {
    const { hub, tool, serve, counts } = await cluster();
    await tool.add('other', { keys: 7 });
    expect(await hub.queueDepth()).toEqual({ jobs: { ...noJobs, waiting: 1 }, works: 0 });
    const { runs } = await serve();
    await until(counts).toEqual(noJobs);
    expect(runs).toEqual([]);
  });
});

test('while many clusters are at work, a large change waits in the queue for its turn, and an edit does not', async () => {
  const { dispatch, serve, counts } = await cluster();
  const admission = { isCrowded: true, enter: () => {}, leave: () => {}, withdraw: () => {}, wait: vi.fn() };
  const { runs } = await serve({ admission });
  await dispatch(named('large', 20));
  await until(() => admission.wait.mock.calls).toHaveLength(1);
  await dispatch(['edit']);
  await until(() => runs).toEqual([['edit']]);
  await until(counts).toEqual({ ...noJobs, prioritized: 1 });

  admission.wait.mock.calls[0][1]();
  await until(() => runs).toEqual([['edit'], named('large', 20)]);
});

test('while many clusters are at work, a queue holds few edits, and takes the others as those end', async () => {
  const { dispatch, serve, counts } = await cluster();
  for (const key of named('edit', 6)) await dispatch([key]);
  const admission = { isCrowded: true, enter: () => {}, leave: () => {}, withdraw: () => {} };
  const { runs, endAll } = await serve({ admission, holds: true });
  await until(() => runs).toHaveLength(4);
  expect(await counts()).toEqual({ ...noJobs, prioritized: 2, active: 4 });
  endAll();
  await until(() => runs.flat()).toEqual(named('edit', 6));
});

test('a queue that stops gives up its place in the line', async () => {
  const { dispatch, serve } = await cluster();
  const admission = new Admission(() => ({ utilization: 1 }));
  const atWork = Array.from({ length: 48 }, () => ({}));
  for (const queue of atWork) admission.enter(queue);
  const { consumer } = await serve({ admission });
  const wait = admission.wait.bind(admission);
  const stopped = new Promise((resolve) => {
    admission.wait = (...args) => {
      wait(...args);
      resolve(consumer.stopTaking());
    };
  });
  await dispatch(named('large', 20));
  await stopped;
  const next = vi.fn();
  wait({}, next);
  const enter = vi.spyOn(admission, 'enter');
  admission.leave(atWork[0]);
  expect([next.mock.calls.length, enter.mock.calls.length]).toEqual([1, 1]);
});

test('a cluster that cannot be reached does not count as at work, though it holds a job', async () => {
  const { dispatch, serve } = await cluster();
  const admission = new Admission();
  for (let others = 0; others < 47; others++) admission.enter({});
  let room = 1;
  const { consumer, runs } = await serve({ admission, holds: true, room: () => room });
  await dispatch(['a']);
  await until(() => runs).toEqual([['a']]);
  expect(admission.isCrowded).toBe(true);
  room = undefined;
  consumer.refill();
  expect(admission.isCrowded).toBe(false);
});

test('edits that were left in the queue are taken as jobs end, also while a backlog leaves no room', async () => {
  const { dispatch, serve } = await cluster();
  for (const key of named('edit', 6)) await dispatch([key]);
  const admission = { isCrowded: true, enter: () => {}, leave: () => {}, withdraw: () => {} };
  const { runs, endAll } = await serve({ admission, holds: true, room: () => 0 });
  await until(() => runs).toHaveLength(4);
  // Lets the look that took them end.
  await sleep(200);
  endAll();
  await until(() => runs.flat()).toEqual(named('edit', 6));
});
