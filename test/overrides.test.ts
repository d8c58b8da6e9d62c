import { describe, expect, test, vi } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  members,
  overridePolicy,
  policy,
  secret,
  uniqueName,
  withMetadata,
} from './harness/index.ts';
import { kubectl } from './harness/programs.ts';

const [first, second] = members;
const hub = await hubForFile({ members: [first, second] });

const rule = (operator, path, value, ...clusterNames) => ({
  targetCluster: { clusterNames },
  overriders: { plaintext: [{ operator, path, value }] },
});
const withVariables = (object) => withMetadata(object, { annotations: { 'flotilla.dev/variables': 'true' } });
const until = (read, wanted) => vi.waitFor(async () => expect(await read()).toEqual(wanted), { timeout: 20_000 });
const onBoth = (object, read) => Promise.all([first, second].map(async (member) => read(await member.get(object))));
const valuesOf = (object) => onBoth(object, (found) => found?.data.key);
const heldOn = (object, { name }) =>
  vi.waitFor(
    async () => {
      const target = (await hub.statusOf(object)).targets.find(({ cluster }) => cluster === name);
      expect(target.hold).toBe('OverrideFailed');
      return target;
    },
    { timeout: 20_000 },
  );

describe.concurrent('an override', () => {
  test('gives each cluster its own values, waits for one that is missing, and follows the cluster', async () => {
    const ns = uniqueName();
    const settings = configMap(ns, 'settings');
    const annotate = ({ name }, site) =>
      hub.api.patch(`/apis/cluster.karmada.io/v1alpha1/clusters/${name}`, { metadata: { annotations: { site } } });
    await annotate(first, 'Oslo');
    const naming = rule('replace', '/data/key', '${cluster.name} in ${cluster.annotations.site}, $${HOME}');
    await hub.client.apply([settings, policy(ns, 'p', [settings]), withVariables(overridePolicy(ns, 'o', [], naming))]);

    expect((await heldOn(settings, second)).message).toContain('${cluster.annotations.site}');
    await until(() => valuesOf(settings), [`${first.name} in Oslo, \${HOME}`, undefined]);
    await annotate(second, 'Lima');
    await until(async () => (await valuesOf(settings))[1], `${second.name} in Lima, \${HOME}`);
  });

  test('that fails holds one cluster at its last good content, and status says why', async () => {
    const ns = uniqueName();
    const version = (data) => configMap(ns, 'settings', data);
    const settings = version({ key: 'v1', debug: 'on' });
    const quiet = overridePolicy(ns, 'quiet', [settings], rule('remove', '/data/debug', undefined, second.name));
    await hub.deploy([settings, policy(ns, 'p', [settings]), quiet]);

    const { code, stderr } = await hub.runApply([version({ key: 'v2' })], '--wait', '--timeout', '20s');
    const why = `OverridePolicy/${ns}/quiet fails at spec.overrideRules[0]: plaintext[0] cannot remove /data/debug`;
    expect(code).toBe(1);
    expect(stderr).toContain(why);
    await until(() => valuesOf(settings), ['v2', 'v1']);
    expect((await hub.run(['status', '-n', ns])).stdout).toContain(why);

    await hub.api.delete(quiet);
    await until(() => valuesOf(settings), ['v2', 'v2']);
  });

  test('cannot rename an object', async () => {
    const ns = uniqueName();
    const settings = configMap(ns, 'settings');
    await hub.deploy([settings, policy(ns, 'p', [settings])]);
    await hub.client.apply([overridePolicy(undefined, ns, [settings], rule('replace', '/metadata/name', 'other'))]);

    expect((await heldOn(settings, first)).message).toContain("would change the object's name");
    expect(await valuesOf(settings)).toEqual(['value', 'value']);
    expect(await valuesOf(configMap(ns, 'other'))).toEqual([undefined, undefined]);
  });

  test("changes a Secret's value, and tells none when it fails", async () => {
    const ns = uniqueName();
    const login = secret(ns, 'login', { key: 'hunter1' });
    const rules = [
      rule('replace', '/data/key', btoa('hunter2'), first.name),
      rule('replace', '/data/key', 'hunter3!', second.name),
    ];
    await hub.client.apply([login, policy(ns, 'p', [login]), overridePolicy(ns, 'o', [login], ...rules)]);

    const held = await heldOn(login, second);
    expect(held.message).toContain('data.key: must be base64');
    await until(() => valuesOf(login), [btoa('hunter2'), undefined]);
    expect(JSON.stringify([held, await hub.eventsOf(login), hub.process.stderr])).not.toMatch(/hunter|aHVudGVy/);
  });

  test.for(['together', 'first', 'last'])(
    'that holds replicas at 0, deleted with its PropagationPolicy (%s), scales nothing up (K 3873)',
    async (order) => {
      const ns = uniqueName();
      const web = deployment(ns, 'web', { replicas: 3 });
      const policies = [overridePolicy(ns, 'o', [web], rule('replace', '/spec/replicas', 0)), policy(ns, 'p', [web])];
      await hub.deploy([web, ...policies]);

      if (order === 'together') await hub.remove(policies);
      else for (const each of order === 'first' ? policies : policies.toReversed()) await hub.api.delete(each);
      await until(async () => (await hub.statusOf(web)).placement, 'Orphaned');
      await hub.settled([web]);
      expect(await onBoth(web, ({ metadata, spec }) => [spec.replicas, metadata.generation])).toEqual([
        [0, 1],
        [0, 1],
      ]);
    },
  );

  test('gives one result in every order of arrival, and the base value once it is deleted (K 2695, K 4861)', async () => {
    const orders = (items) =>
      items.length === 0
        ? [[]]
        : items.flatMap((item, at) => orders(items.toSpliced(at, 1)).map((rest) => [item, ...rest]));
    const ns = uniqueName();
    await Promise.all(
      orders([0, 1, 2, 3]).map(async (order) => {
        const name = `n${order.join('')}`;
        const settings = configMap(ns, name);
        const overrides = [
          overridePolicy(ns, `${name}-a`, [settings], rule('replace', '/data/key', 'a')),
          overridePolicy(ns, `${name}-b`, [settings], rule('replace', '/data/key', 'b', second.name)),
        ];
        const objects = [settings, policy(ns, name, [settings]), ...overrides];
        for (const index of order) await hub.deploy([objects[index]]);
        expect(await valuesOf(settings), name).toEqual(['a', 'b']);

        for (const each of overrides) await hub.api.delete(each);
        await hub.settled([settings]);
        expect(await valuesOf(settings), name).toEqual(['value', 'value']);
      }),
    );
  });
});

test('an apply that would leave an override behind is refused by name, as is its plan', async () => {
  const app = uniqueName();
  const [old, next] = ['5k8f2g7h9m', 'b4t6c9d2hk'].map((hash) => configMap(app, `db-${hash}`, { key: 'staging' }));
  const forProd = (object) => overridePolicy(app, 'prod', [object], rule('replace', '/data/key', 'prod', second.name));
  await hub.deploy([old], { app, to: 'all' });
  const { saved } = await hub.client.plan([next], { app, prune: true, offline: true, save: true });
  await hub.client.apply([forProd(old)]);
  await until(() => valuesOf(old), ['staging', 'prod']);

  const named = new RegExp(`OverridePolicy/${app}/prod .* only ConfigMap/${app}/db-5k8f2g7h9m, .*db-b4t6c9d2hk`);
  const refused = { code: 1, stderr: expect.stringMatching(named) };
  expect(await hub.runApply([next], '--app', app, '--prune')).toMatchObject(refused);
  expect(await hub.run(['plan', '-f', '-', '--app', app], { stdin: JSON.stringify(next) })).toMatchObject(refused);
  await expect(hub.client.applyPlan(saved)).rejects.toThrow(named);
  expect(await hub.api.get(next)).toBeUndefined();

  await hub.deploy([next, forProd(next)], { app, prune: true });
  expect(await valuesOf(next)).toEqual(['staging', 'prod']);
  const allowed = await hub.runApply([old], '--app', app, '--allow-lost-overrides');
  expect(allowed).toMatchObject({ code: 0, stderr: expect.stringContaining('would go out without the override') });
  expect((await hub.client.delete({ app })).objects).toHaveLength(3);
});

test('a single write that leaves an override behind is stored, with a warning', async () => {
  const ns = uniqueName();
  const labelSelector = { matchLabels: { role: 'db' } };
  const byLabel = overridePolicy(ns, 'prod', [configMap(ns)], rule('replace', '/data/key', 'prod', second.name));
  Object.assign(byLabel.spec.resourceSelectors[0], { labelSelector });
  await hub.client.apply([withMetadata(configMap(ns, 'db'), { labels: labelSelector.matchLabels }), byLabel]);
  expect(await kubectl(hub.api, ['label', 'configmap/db', '-n', ns, 'role-'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(`only ConfigMap/${ns}/db, which loses the labels for that`),
  });
});
