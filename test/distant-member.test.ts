import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Link } from '../chaos/rig/link.ts';
import { configMap, hubForFile, members, proxyForFile, scratchFolder, uniqueName } from './harness/index.ts';

const proxy = await proxyForFile(members[0]);
const direct = readFileSync(proxy.kubeconfig, 'utf8');
const [address, port] = /127\.0\.0\.1:(\d+)/.exec(direct);
const link = Object.assign(await Link.open('distant', Number(port)), { roundTripMs: 150 });
const kubeconfig = join(scratchFolder({ config: direct.replace(address, `127.0.0.1:${link.port}`) }), 'config');
const hub = await hubForFile({ members: [{ name: proxy.name, kubeconfig }] });

const workers = async () => (await hub.client.agents())[0].load.workers;
const status = async () => (await hub.api.get(`/apis/cluster.karmada.io/v1alpha1/clusters/${proxy.name}`)).status;

/** Holds the first writes until `least` are in flight. Returns the most that ever were. */
async function mostAtOnce(objects, least) {
  const ns = uniqueName();
  let [inFlight, most, open] = [0, 0, undefined];
  const gate = new Promise((resolve) => (open = resolve));
  proxy.intercept('PATCH', `${ns}/configmaps`, async ({ forward }) => {
    most = Math.max(most, ++inFlight);
    if (most >= least) open();
    await gate;
    inFlight--;
    await forward();
  });
  const configMaps = Array.from({ length: objects }, (_, index) => configMap(ns, `settings-${index}`));
  await hub.deploy(configMaps, { app: ns, to: 'all' });
  return most;
}

test('a distant member gets many writes at once', async () => {
  expect(await mostAtOnce(40, 32)).toBeGreaterThanOrEqual(32);
  expect(await status()).toMatchObject({ workers: 8 });
  expect(await status()).not.toHaveProperty('workersFixed');
});

test('a number that the user has set holds, even if it is the default, until it is set to auto', async () => {
  expect(await hub.client.scale(proxy.name, { workers: 8 })).toEqual({ workers: 8, workersFixed: true, qps: 0 });
  await expect.poll(workers).toBe(8);
  expect(await mostAtOnce(24, 8)).toBe(8);
  expect(await status()).toMatchObject({ workers: 8, workersFixed: true });

  const { stdout } = await hub.run(['scale', proxy.name, '--workers', 'auto']);
  expect(stdout).toContain('now has 8 workers (more if distant)');
  await expect.poll(workers).toBeGreaterThan(8);
});

test('a 429 (simulated) narrows the whole cluster, and the width comes back as writes succeed', async () => {
  await hub.client.scale(proxy.name, { workers: 4 });
  await expect.poll(workers).toBe(4);
  const ns = uniqueName();
  const held = proxy.hold('PATCH', `${ns}/configmaps`);
  await hub.client.apply([configMap(ns, 'refused')], { app: ns, to: 'all' });
  (await held).refuse(429, 'slow down', { 'retry-after': '1' });
  await expect.poll(workers).toBeLessThan(4);

  expect(await mostAtOnce(16, 2)).toBeLessThanOrEqual(4);
  await expect.poll(workers).toBe(4);
});
