import { expect, test } from 'vitest';
import { configMap, hubForFile, members, pathTo, proxyForFile, uniqueName, withQueue } from './harness/index.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy], flags: ['--no-agents'] });
let agent = await hub.startAgent();
await hub.ready();

const noJobs = { waiting: 0, prioritized: 0, active: 0, delayed: 0 };
const until = (read) => expect.poll(read, { timeout: 60_000, interval: 100 });

/** The counts of jobs by BullMQ's own tool, and by each of the hub's views. */
async function counts() {
  let tool;
  await withQueue(hub, member, async (queue) => (tool = await queue.getJobCounts(...Object.keys(noJobs))));
  const [{ queue }] = await hub.client.agents();
  const { series } = await hub.api.must('POST', '/flotilla/v1/dashboard/load', { clusters: [member.name] });
  const gauges = (await hub.api.get('/metrics')).matchAll(/^flotilla_queue_jobs\{.*state="(\w+)"\} (\d+)$/gm);
  const metrics = Object.fromEntries(Array.from(gauges, ([, state, value]) => [state, Number(value)]));
  const status = (await hub.client.status()).queue?.jobs ?? noJobs;
  return { tool, agents: queue.jobs, dashboard: series[0].jobs, metrics, status };
}

function expectJobs(some) {
  const jobs = { ...noJobs, ...some };
  return until(counts).toEqual({ tool: jobs, agents: jobs, dashboard: jobs, metrics: jobs, status: jobs });
}

test('a job is active until its Work is applied, and passes to the next agent if its own is killed', async () => {
  const ns = uniqueName();
  await hub.deploy([configMap(ns, 'map')], { app: ns, to: 'all' });
  await expectJobs({});
  const edited = configMap(ns, 'map', { key: 'edited' });
  const write = proxy.hold('PATCH', pathTo(edited));
  await hub.client.apply([edited], { app: ns });
  const held = await write;
  await expectJobs({ active: 1 });
  expect((await hub.client.agents())[0].load.pending).toBe(1);
  expect((await hub.run(['status'])).stdout).toContain('Queued: 1 Work. Jobs: 1 active.');

  agent.child.kill('SIGKILL');
  held.drop();
  agent = await hub.startAgent();
  await hub.settled([edited]);
  expect(await member.get(edited)).toMatchObject({ data: edited.data });
  await expectJobs({});
});

test('a Work that fails has one delayed job, which a fix neither waits for nor leaves behind', async () => {
  const ns = uniqueName();
  const broken = configMap(ns, 'map', { 'no spaces': '' });
  await hub.client.apply([broken], { app: ns, to: 'all' });
  await until(() => hub.statesOf(broken)).toEqual({ [member.name]: 'Failed' });
  await expectJobs({ delayed: 1 });
  // The next try would otherwise come within seconds.
  await withQueue(hub, member, async (queue) => (await queue.getDelayed())[0]?.changeDelay(3_600_000));

  await hub.deploy([configMap(ns, 'map')], { app: ns });
  await expectJobs({});
});

test('a cluster is not ready while its queue is paused, since no report is refreshed', async () => {
  const map = configMap(uniqueName(), 'map');
  const readiness = async () => (await hub.client.status({ objects: [] })).clusters;
  await withQueue(hub, member, (queue) => queue.pause());
  await hub.client.apply([map], { app: map.metadata.namespace, to: 'all' });
  await until(readiness).toMatchObject([{ ready: 'False', message: expect.stringContaining('queue is paused') }]);
  await withQueue(hub, member, (queue) => queue.resume());
  await hub.ready();
  await hub.settled([map]);
});

test('an edit and a question overtake a backlog that already holds the key', async () => {
  const ns = uniqueName();
  const maps = Array.from({ length: 250 }, (_, index) => configMap(ns, `map-${1000 + index}`));
  await hub.deploy([configMap(ns, 'first')], { app: ns, to: 'all' });
  const held = [];
  const release = proxy.intercept('PATCH', new RegExp(`${ns}/configmaps/map-(?!.*dryRun)`), (write) =>
    held.push(write),
  );
  await hub.client.apply(maps, { app: ns });
  await until(async () => (await hub.client.agents())[0].queue.works).toBeGreaterThanOrEqual(maps.length);

  const edited = configMap(ns, 'map-1249', { key: 'edited' });
  expect(JSON.stringify(await hub.client.plan([edited], { app: ns }))).toContain('"result":"passed"');
  await hub.client.apply([edited], { app: ns });
  await until(async () => (await counts()).tool.active).toBeGreaterThan(1);
  const isEdit = ({ url }) => url.includes('map-1249');
  for (let writes = 0; !held.some(isEdit); writes++) {
    expect(writes).toBeLessThan(20);
    const before = held.length;
    await held[writes].forward();
    await until(() => held.length).toBeGreaterThan(before);
  }
  expect(String(held.find(isEdit).body)).toContain('edited');

  release();
  for (const write of held) write.drop();
  await hub.settled(maps);
  await expectJobs({});
});
