import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isKind, joinApiVersion, pathOf, sleep } from '@flotilla/core';
import { startFleet } from '@flotilla/sandbox';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { Api, hubForFile, namespace, root, scratchFolder } from './harness/index.ts';
import { kubectl, outputOf } from './harness/programs.ts';
import { writingStrategies } from './harness/scenario.ts';

// Bundles have cluster-wide objects and webhooks, so they keep off the shared clusters.
const fleet = await startFleet({ names: ['member', 'control'], directory: scratchFolder() });
afterAll(() => fleet.stop());
const [member, control] = fleet.clusters.map((cluster) => new Api(cluster));
const hub = await hubForFile({ members: [member] });

const corpus = join(root, '../shared/corpus/apps');
const bundles = existsSync(corpus) ? readdirSync(corpus).sort() : [];

/** An object less what each cluster allocates for itself, and less Flotilla's marks. */
function comparable(object) {
  const copy = structuredClone(object);
  const { kind, metadata, spec, status } = copy;
  const drop = (map, pattern) => Object.keys(map ?? {}).forEach((key) => pattern.test(key) && delete map[key]);

  drop(metadata, /^(uid|resourceVersion|creationTimestamp|managedFields)$/);
  for (const field of ['labels', 'annotations']) drop((metadata[field] ??= {}), /^flotilla\.dev\//);
  for (const condition of status?.conditions ?? []) delete condition.lastTransitionTime;
  status?.conditions?.sort((a, b) => a.type.localeCompare(b.type));
  if (kind === 'Service') {
    drop(spec, spec.clusterIP === 'None' ? /^healthCheckNodePort$/ : /^(clusterIPs?|healthCheckNodePort)$/);
    for (const port of spec.ports ?? []) delete port.nodePort;
  }
  if (kind === 'Job')
    for (const labels of [metadata.labels, spec.selector.matchLabels, spec.template.metadata.labels])
      drop(labels, /controller-uid$/);
  return copy;
}

async function check(app, folder) {
  const source = existsSync(join(folder, 'kustomization.yaml')) ? ['-k', folder] : ['-R', '-f', folder];
  const apply = async () =>
    JSON.parse(
      await outputOf(hub.run(['apply', ...source, '-n', app, '--app', app, '--to', 'all', '--wait', '-o', 'json'])),
    );
  const { objects } = await apply();
  expect(objects.length).toBeGreaterThan(0);

  // Given -n, kubectl would refuse the objects that name another namespace.
  await outputOf(kubectl(control, ['config', 'set-context', '--current', '--namespace', app]));
  if (!objects.some(({ kind, name }) => kind === 'Namespace' && name === app)) await control.create(namespace(app));
  // kubectl sends objects in the order of the files, so some need another round.
  const direct = () => kubectl(control, ['apply', '--server-side', ...source]);
  await expect.poll(direct, { timeout: 90_000 }).toMatchObject({ code: 0 });

  const kinds = await hub.client.kinds();
  const kindOf = (ref) => kinds.find((kind) => isKind(kind, ref));
  for (const ref of objects) {
    const path = pathOf(kindOf(ref), ref);
    const read = async (cluster) => comparable(await cluster.must('GET', path));
    // A CRD's status takes a moment.
    await vi.waitFor(async () => expect(await read(member), path).toEqual(await read(control)), { timeout: 20_000 });
  }

  const writes = () => member.writeCount(...objects.map((ref) => kindOf(ref).plural));
  const before = await writes();
  expect(before).toBeGreaterThanOrEqual(objects.length);
  expect((await apply()).objects.filter(({ outcome }) => outcome !== 'unchanged')).toEqual([]);
  // Whatever the second apply had queued would go out ahead of this, which is of a kind that no bundle has.
  const metadata = { name: app, namespace: 'default' };
  await hub.deploy([{ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata }], { app: 'markers', to: 'all' });
  expect(await writes()).toBe(before);
}

describe('arrives as kubectl would apply it, and a second apply writes nothing', { timeout: 240_000 }, () => {
  test('a small shop', () => check('shop', join(root, 'test/fixtures/shop')));

  describe.skipIf(bundles.length === 0)('the corpus', () => {
    test.each(bundles)('%s', (name) => check(name, join(corpus, name)));
  });
});

/** Set REST_SECONDS=60 to outlast every timer of an agent, at a cost of five minutes. */
const restMs = Number(process.env.REST_SECONDS ?? 1) * 1000;

test.each([...writingStrategies, 'CreateOnly'])(
  'with those bundles under %s, a restart and a rest make no write',
  { timeout: 240_000 },
  async (strategy) => {
    const { templates } = await hub.client.status();
    const kinds = (await hub.client.kinds()).filter((kind) => templates.some((template) => isKind(template, kind)));
    const resourceSelectors = kinds.map(({ group, versions, kind }) => ({
      apiVersion: joinApiVersion(group, versions[0]),
      kind,
    }));
    const writes = () =>
      member.writeCount(...kinds.map(({ plural }) => plural).filter((plural) => plural !== 'leases'));
    const states = async () =>
      new Set((await hub.client.status()).templates.flatMap(({ targets }) => targets.map(({ state }) => state)));
    const before = await writes();
    expect(before).toBeGreaterThan(0);

    const spec = { resourceSelectors, strategy };
    await hub.client.apply([
      { apiVersion: 'flotilla.dev/v1alpha1', kind: 'ClusterApplyPolicy', metadata: { name: 'all' }, spec },
    ]);
    await hub.restart();
    // An agent that starts looks at every object, ahead of this one.
    const metadata = { name: strategy.toLowerCase(), namespace: 'default' };
    await hub.deploy([{ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata }], {
      app: 'markers',
      to: 'all',
    });
    await expect.poll(states, { interval: 500 }).toEqual(new Set(['Applied']));
    await sleep(restMs);
    expect(await writes()).toBe(before);
  },
);
