import { expect, test } from 'vitest';
import { configMap, hubForTest, members, proxyForFile, uniqueName } from './harness/index.ts';

const proxy = await proxyForFile(members[0]);

const many = (ns, count, data) => Array.from({ length: count }, (_, index) => configMap(ns, `settings-${index}`, data));

async function agentsByCluster(hub) {
  const clusters = await hub.api.list('/apis/cluster.karmada.io/v1alpha1/clusters');
  return Object.fromEntries(clusters.map(({ metadata, status }) => [metadata.name, status.agent]));
}

test('agent processes share out the clusters, and stand in for one that stops or is killed', async () => {
  const hub = await hubForTest({ members, flags: ['--no-agents'] });
  const ns = uniqueName();
  await hub.client.apply(many(ns, 1), { app: ns, to: 'all' });
  await expect
    .poll(async () => (await hub.statusOf(many(ns, 1)[0])).targets[0]?.message)
    .toContain('No agent is serving');

  const agents = await Promise.all([hub.startAgent(), hub.startAgent(), hub.startAgent()]);
  await expect
    .poll(async () => new Set(Object.values(await agentsByCluster(hub))))
    .toEqual(new Set(agents.map(({ id }) => id)));
  await hub.settled(many(ns, 1));

  await hub.client.apply(many(ns, 100, { round: '2' }), { app: ns });
  const [stopped] = await Promise.all([agents[0].stop(), agents[1].stop('SIGKILL')]);
  expect(stopped.code).toBe(0);
  await hub.settled(many(ns, 100));
  for (const member of members) {
    expect((await member.list(`/api/v1/namespaces/${ns}/configmaps`)).map(({ data }) => data.round)).toEqual(
      Array(100).fill('2'),
    );
  }
});

test('an agent with --cluster serves that cluster alone', async () => {
  const hub = await hubForTest({ members: members.slice(0, 2), flags: ['--no-agents'] });
  const ns = uniqueName();
  await hub.client.apply(many(ns, 1), { app: ns, to: 'all' });
  await hub.startAgent('--cluster', 'member2');
  await expect.poll(() => hub.statesOf(many(ns, 1)[0])).toEqual({ member1: 'Unknown', member2: 'Applied' });
  expect(await members[0].get(many(ns, 1)[0])).toBeUndefined();
});

test('an agent that wakes after it was frozen and replaced undoes nothing', async () => {
  const hub = await hubForTest({ members: [proxy], flags: ['--no-agents'] });
  const sleeper = await hub.startAgent();
  const ns = uniqueName();
  const version = (value) => many(ns, 1, { value });
  await hub.deploy(version('1'), { app: ns, to: 'all' });

  // Frozen just as a conflict sends it to read again, with version 2 in hand.
  const held = proxy.hold('PATCH', `${ns}/configmaps`);
  await hub.client.apply(version('2'), { app: ns });
  const write = await held;
  sleeper.child.kill('SIGSTOP');
  const standIn = await hub.startAgent();
  await hub.deploy(version('3'), { app: ns });
  expect(await write.forward()).toBe(409);
  await standIn.stop();

  sleeper.child.kill('SIGCONT');
  await expect.poll(() => sleeper.stderr).toContain('The lease on this cluster has ended');
  await hub.deploy([configMap(ns, 'later')], { app: ns });
  expect((await members[0].get(version()[0])).data).toEqual({ value: '3' });
});

test('scale sets how many applies run at once, and how fast, without a restart', async () => {
  const hub = await hubForTest({ members: [proxy] });
  const scale = async (workers, ...flags) => {
    expect((await hub.run(['scale', 'member1', '--workers', String(workers), ...flags])).code).toBe(0);
    await expect.poll(() => hub.process.stderr).toContain(`Scaled to ${workers} workers`);
  };
  /** Lets writes through only in groups of `size`, so fewer workers than that would never finish. */
  const mostAtOnce = async (size) => {
    const ns = uniqueName();
    let [waiting, inFlight, most] = [[], 0, 0];
    proxy.intercept('PATCH', `${ns}/configmaps`, async ({ forward }) => {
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
