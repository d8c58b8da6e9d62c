import { test } from 'vitest';
import { configMap, hubForFile, members, proxyForFile, uniqueName } from './harness/index.ts';

// The tests mostly wait for leases to end, so they run at once, each with a hub of its own.
const [proxy, throttled] = await Promise.all([proxyForFile(members[0]), proxyForFile(members[1])]);
const [shared, replaced, scaled] = await Promise.all([
  hubForFile({ members, flags: ['--no-agents'] }),
  hubForFile({ members: [proxy], flags: ['--no-agents'] }),
  hubForFile({ members: [throttled] }),
]);

const many = (ns, count, data) => Array.from({ length: count }, (_, index) => configMap(ns, `settings-${index}`, data));

async function agentsByCluster(hub) {
  const clusters = await hub.api.list('/apis/cluster.karmada.io/v1alpha1/clusters');
  return Object.fromEntries(clusters.map(({ metadata, status }) => [metadata.name, status.agent]));
}

test.concurrent('agents share out the clusters, and stand in for one that stops or is killed', async ({ expect }) => {
  const hub = shared;
  const ns = uniqueName();
  await hub.client.apply(many(ns, 1), { app: ns, to: 'all' });
  await expect
    .poll(async () => (await hub.statusOf(many(ns, 1)[0])).targets[0]?.message)
    .toContain('No agent is serving');

  const picky = await hub.startAgent('--cluster', 'member2');
  await expect
    .poll(() => hub.statesOf(many(ns, 1)[0]))
    .toEqual({ member1: 'Unknown', member2: 'Applied', member3: 'Unknown' });
  expect(await members[0].get(many(ns, 1)[0])).toBeUndefined();

  const agents = [picky, ...(await Promise.all([hub.startAgent(), hub.startAgent()]))];
  await expect
    .poll(async () => new Set(Object.values(await agentsByCluster(hub))))
    .toEqual(new Set(agents.map(({ id }) => id)));
  await hub.settled(many(ns, 1));
  await expect
    .poll(async () => (await hub.client.agents()).map(({ name, clusters }) => [...clusters, name]))
    .toEqual(expect.arrayContaining(Object.entries(await agentsByCluster(hub))));

  await hub.client.apply(many(ns, 40, { round: '2' }), { app: ns });
  const [stopped] = await Promise.all([agents[0].stop(), agents[1].stop('SIGKILL')]);
  expect(stopped.code).toBe(0);
  await hub.settled(many(ns, 40));
  for (const member of members) {
    expect((await member.list(`/api/v1/namespaces/${ns}/configmaps`)).map(({ data }) => data.round)).toEqual(
      Array(40).fill('2'),
    );
  }
});

test.concurrent('an agent that wakes after it was frozen and replaced undoes nothing', async ({ expect }) => {
  const hub = replaced;
  const sleeper = await hub.startAgent();
  const ns = uniqueName();
  const version = (value) => many(ns, 1, { value });
  await hub.deploy(version('1'), { app: ns, to: 'all' });

  // Frozen just as a conflict sends it to read again, with version 2 in hand.
  const held = proxy.hold('PATCH', `${ns}/configmaps`);
  await hub.client.apply(version('2'), { app: ns });
  const write = await held;
  sleeper.child.kill('SIGSTOP');
  const frozenAt = Date.now();
  const standIn = await hub.startAgent();
  await hub.deploy(version('3'), { app: ns });
  expect(Date.now() - frozenAt).toBeLessThan(15_000);
  expect(await write.forward()).toBe(409);

  // An agent that is told to stop sees its write in hand through, and reports it.
  const [last, lastHeld] = [configMap(ns, 'last'), proxy.hold('PATCH', `${ns}/configmaps/last`)];
  await hub.client.apply([last], { app: ns });
  const lastWrite = await lastHeld;
  const stopped = standIn.stop();
  await expect.poll(() => standIn.stderr).toContain('Letting go of the cluster');
  await lastWrite.forward();
  expect((await stopped).code).toBe(0);
  await hub.settled([last]);
  expect(await hub.client.agents()).toEqual([]);

  sleeper.child.kill('SIGCONT');
  await expect.poll(() => sleeper.stderr).toContain('The lease on this cluster has ended');
  await hub.deploy([configMap(ns, 'later')], { app: ns });
  expect((await members[0].get(version()[0])).data).toEqual({ value: '3' });
});

test.concurrent('scale sets how many applies run at once, and how fast, without a restart', async ({ expect }) => {
  const hub = scaled;
  const scale = async (workers, ...flags) => {
    expect((await hub.run(['scale', throttled.name, '--workers', String(workers), ...flags])).code).toBe(0);
    await expect.poll(() => hub.process.stderr).toContain(`Scaled to ${workers} workers`);
  };
  /** Lets writes through only in groups of `size`, so fewer workers than that would never finish. */
  const mostAtOnce = async (size) => {
    const ns = uniqueName();
    let [waiting, inFlight, most] = [[], 0, 0];
    throttled.intercept('PATCH', `${ns}/configmaps`, async ({ forward }) => {
      most = Math.max(most, ++inFlight);
      await new Promise(
        (resolve) =>
          waiting.push(resolve) === size && waiting.splice(0).forEach((release) => setTimeout(() => release(), 50)),
      );
      inFlight--;
      await forward();
    });
    await hub.deploy(many(ns, size * 3), { app: ns, to: 'all' });
    return most;
  };

  await scale(2);
  expect(await mostAtOnce(2)).toBe(2);
  await scale(20);
  expect(await mostAtOnce(20)).toBe(20);

  await scale(10, '--qps', '10');
  const start = Date.now();
  const ns = uniqueName();
  await hub.deploy(many(ns, 21), { app: ns, to: 'all' });
  expect(Date.now() - start).toBeGreaterThan(2000);
});
