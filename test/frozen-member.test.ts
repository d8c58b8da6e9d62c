import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { clustersForFile, configMap, hubForTest, members, proxyForFile, uniqueName } from './harness/index.ts';

const [frozen] = await clustersForFile(['frozen']);
const proxy = await proxyForFile(frozen);

const count = 1000;
const workers = 8;

const residentMiB = ({ pid }) => Number(execFileSync('ps', ['-o', 'rss=', '-p', `${pid}`])) / 1024;

test('A 19816: a frozen API server holds up no other, piles nothing up, and catches up', async () => {
  const [other] = members;
  const hub = await hubForTest({ members: [other, proxy] });
  const ns = uniqueName();
  const objects = Array.from({ length: count }, (_, index) => configMap(ns, `settings-${index}`));
  const arrived = async (member) =>
    1 + ((await member.get(`/api/v1/namespaces/${ns}/configmaps?limit=1`)).metadata.remainingItemCount ?? 0);
  const hasAll = (member) => expect.poll(() => arrived(member), { timeout: 100_000, interval: 500 }).toBe(count);
  // With one object there, the agent knows the kind and the namespace, and goes straight to writing.
  await hub.deploy(objects.slice(0, 1), { app: ns, to: 'all' });

  let [inFlight, mostInFlight] = [0, 0];
  proxy.intercept('PATCH', `${ns}/configmaps`, async ({ forward }) => {
    // Frozen by the first write, so the agent has no warning.
    if (mostInFlight === 0) frozen.local.freeze();
    mostInFlight = Math.max(mostInFlight, ++inFlight);
    await forward().finally(() => inFlight--);
  });
  const before = residentMiB(hub.process.child);
  await hub.client.apply(objects, { app: ns });
  await hasAll(other);

  expect(inFlight).toBeGreaterThan(0);
  expect(mostInFlight).toBeLessThanOrEqual(workers);
  expect(residentMiB(hub.process.child) - before).toBeLessThan(250);

  frozen.local.thaw();
  await hasAll(frozen);
  await hub.settled(objects);
}, 300_000);
