import { expect, test, vi } from 'vitest';
import {
  configMap,
  edited,
  hubForFile,
  members,
  namespace,
  on,
  policy,
  proxyForFile,
  uniqueName,
} from './harness/index.ts';
import { errorOf, outputOf } from './harness/programs.ts';

const [first, second] = members;
const proxy = await proxyForFile(second);
const hub = await hubForFile({ members: [first, proxy] });

const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });
const heldCounts = async () => (await hub.client.holds()).holds.map(({ removals }) => removals.length);
const holds = (...counts) => until(async () => expect(await heldCounts()).toEqual(counts));
const writes = () => proxy.requests.filter(({ method, url }) => method !== 'GET' && url.includes(ns)).length;
const countOn = async (cluster) => (await cluster.list(`/api/v1/namespaces/${ns}/configmaps`)).length;

// The tests share 24 objects, which is past the default threshold, and run in order.
const ns = uniqueName();
const maps = Array.from({ length: 24 }, (_, index) => configMap(ns, `map-${index}`));
const placing = (spec) => policy(ns, 'maps', [configMap(ns)], spec);
const byLabel = placing({ placement: { clusterAffinity: { labelSelector: { matchLabels: { tier: 'web' } } } } });
const clusterPath = ({ name }) => `/apis/cluster.karmada.io/v1alpha1/clusters/${name}`;
const label = (cluster, tier) => hub.api.patch(clusterPath(cluster), { metadata: { labels: { tier } } });
await Promise.all([label(first, 'web'), label(second, 'web')]);
await hub.client.apply([byLabel]);
await hub.deploy(maps, { app: ns });

test('a change of policy is held, with its own exit code, and undoing it writes nothing', async () => {
  const before = writes();
  const { code, stderr } = await hub.runApply([placing(on(first.name))], '--wait');
  const [{ id }] = (await hub.client.holds()).holds;
  expect(code, stderr).toBe(4);
  expect(stderr).toMatch(/warning: The deletion brake will hold 24 removals .*member2 would lose 24 of its 24/);
  expect(stderr).toContain(`flotilla holds confirm ${id}`);

  const [status, listed] = await Promise.all([outputOf(hub.run(['status'])), outputOf(hub.run(['holds', 'list']))]);
  expect(status).toMatch(/^Held by the deletion brake .*24 removals/);
  expect(listed).toMatch(new RegExp(`^Hold ${id}[^]*ConfigMap/${ns}/map-7 +member2`));

  await outputOf(hub.runApply([byLabel], '--wait'));
  expect([await heldCounts(), await countOn(second), writes()]).toEqual([[], 24, before]);
});

test('a change of labels is held, and that does not fail the wait of another change', async () => {
  const before = writes();
  const mislabelled = edited(await hub.api.get(clusterPath(second)), ({ metadata }) => (metadata.labels.tier = 'wbe'));
  expect((await hub.runApply([mislabelled], '--wait')).code).toBe(4);
  await holds(24);
  const other = await hub.runApply([maps[0]], '--wait');
  expect(other).toMatchObject({ code: 0, stderr: expect.stringContaining('warning: Held by the deletion brake') });

  await label(second, 'web');
  await holds();
  await hub.settled(maps);
  expect(writes()).toBe(before);
});

test('a prune is held until it is confirmed', async () => {
  const pruned = await hub.runApply(maps.slice(0, 2), '--app', ns, '--prune', '--wait');
  expect(pruned.code, pruned.stderr).toBe(4);
  const [{ id }] = (await hub.client.holds()).holds;
  expect(await errorOf(hub.run(['holds', 'confirm', id, 'unknown']))).toContain('nothing was confirmed');
  expect([await countOn(first), await countOn(second)]).toEqual([24, 24]);

  expect(await outputOf(hub.run(['holds', 'confirm', id]))).toContain('44 removals');
  await hub.settled(maps);
  expect([await countOn(first), await countOn(second)]).toEqual([2, 2]);
});

test('one Namespace is enough', async () => {
  const space = namespace(uniqueName());
  const app = space.metadata.name;
  await hub.deploy([space], { app, to: 'all' });
  const { warnings } = await hub.client.apply([space], { app, to: `name=${first.name}` });
  expect(warnings).toEqual([expect.stringContaining(`Namespace/${app} would be removed with all that it holds`)]);
  await holds(1);
  expect((await second.get(space)).status.phase).toBe('Active');

  await outputOf(hub.run(['holds', 'confirm', '--all']));
  await until(async () => expect((await second.get(space)).status.phase).toBe('Terminating'));
});

test('a delete by name is held only under the setting for it', async () => {
  await hub.client.brakeSettings({ objects: 0, objectsPercent: 0 });
  await hub.remove([maps[0]]);

  const settings = await outputOf(hub.run(['holds', 'settings', '--named-deletes', '--window', '1m', '-o', 'json']));
  expect(JSON.parse(settings)).toMatchObject({ objects: 0, clusters: 3, windowSeconds: 60, namedDeletes: true });
  const { code, stderr } = await hub.run(['delete', 'configmap/map-1', '-n', ns, '--wait']);
  expect(code, stderr).toBe(4);
  expect(await countOn(second)).toBe(1);
});
