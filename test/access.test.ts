import { execFileSync } from 'node:child_process';
import { lstatSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hubKinds, kinds, refOf, stringifyJson } from '@flotilla/core';
import { routeAccess } from '@flotilla/hub';
import { describe, expect, test, vi } from 'vitest';
import { configMap, hubForFile, members, namespace, overridePolicy, pathTo, policy } from './harness/index.ts';
import {
  scratchFolder,
  secret,
  textsUnder,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
} from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';
import { newToken } from './harness/tokens.ts';

const [member] = members;
const hub = await hubForFile({ members: [member] });
const [ours, theirs] = [uniqueName('ours'), uniqueName('theirs')];
const [viewer, planner, editor, team] = await Promise.all([
  newToken(hub, 'viewer'),
  newToken(hub, 'planner'),
  newToken(hub, 'editor'),
  newToken(hub, 'editor', [ours]),
]);

const [planted, overriding] = ['planted-hunter2', 'planted-override'];
const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': planted, copy: planted };
const password = (value) => withMetadata(secret(theirs, 'db', { password: value }), { annotations });
const setting = (value) => ({
  overriders: { plaintext: [{ path: '/data/extra', operator: 'add', value: btoa(value) }] },
});
const override = (value) => overridePolicy(theirs, 'db', [password(planted)], setting(value));
const foreign = configMap(theirs, 'hidden');
const own = configMap(ours, 'own');
await hub.deploy([password(planted), override(overriding), foreign, namespace(theirs)], { app: 'billing', to: 'all' });
await team.client.apply([own], { app: 'shop', to: 'all' });
await hub.settled([own]);

const forbidden = (promise) => expect(promise).rejects.toMatchObject({ code: 'Forbidden' });
const outcomeOf = (promise) => promise.catch(({ code, message }) => ({ code, message }));
const clusterPath = `/apis/cluster.karmada.io/v1alpha1/clusters/${member.name}`;

function expectNoSecret(reply) {
  for (const value of [planted, overriding]) {
    expect(stringifyJson(reply)).not.toContain(value);
    expect(stringifyJson(reply)).not.toContain(btoa(value));
  }
}

async function firstEvent({ client }, kind, options) {
  for await (const event of client.watch(kind, options)) return event;
  throw new Error('The watch ended');
}

describe('routes', () => {
  test('each has a decision in the table of access', () => {
    expect((hub.process.stdout + hub.process.stderr).match(/\w+ \S+(?= is not in the table of access)/g)).toBeNull();
  });

  test.each([...routeAccess].filter(([, access]) => access !== 'open'))(
    '%s keeps others out',
    async (route, access) => {
      const [method, path] = route.replace(':cluster', 'none').replace('*', 'none').split(' ');
      const call = ({ api }, headers?) => api.call(method, path, undefined, headers);
      expect((await call(viewer, { authorization: 'Bearer flt_wrong' })).status).toBe(401);
      const weaker = [viewer, planner, editor].slice(0, ['viewer', 'planner', 'editor', 'admin'].indexOf(access.role));
      for (const caller of [...weaker, ...(access.namespaceScoped ? [] : [team])]) {
        const { status, body } = await call(caller);
        expect(status, stringifyJson(body)).toBe(403);
      }
    },
  );
});

describe('tokens', () => {
  test('the command writes a kubeconfig that kubectl and flotilla take, until it is revoked', async () => {
    const kubeconfig = join(scratchFolder(), 'ci');
    const create = ['token', 'create', 'ci', '--role', 'editor', '--namespace', ours, '--expires', '90d', '--out'];
    await outputOf(hub.run([...create, kubeconfig]));
    expect(statSync(kubeconfig).mode & 0o777).toBe(0o600);
    const manifest = join(scratchFolder(), 'map.json');
    writeFileSync(manifest, stringifyJson(configMap(undefined, 'by-ci')));

    const [mine, others, applied, listed, clobber] = await Promise.all([
      outputOf(kubectl({ kubeconfig }, ['get', 'configmaps'])),
      errorOf(hub.run(['--kubeconfig', kubeconfig, 'get', 'configmaps', '-n', theirs])),
      outputOf(hub.run(['--kubeconfig', kubeconfig, 'apply', '-f', manifest, '--app', 'ci', '--to', 'all', '--wait'])),
      outputOf(hub.run(['token', 'list'])),
      errorOf(hub.run([...create, hub.kubeconfig])),
    ]);
    expect(mine).toContain('own');
    expect(others).toContain(`limited to the namespace ${ours}`);
    expect(await member.get(configMap(ours, 'by-ci')), applied).toBeDefined();
    expect(listed).toMatch(new RegExp(`^ci +editor +${ours} +20`, 'm'));
    expect(clobber).toContain('would be lost');

    await outputOf(hub.run(['token', 'revoke', 'ci']));
    expect((await kubectl({ kubeconfig }, ['get', 'configmaps'])).code).toBe(1);
  });

  test('one lasts 90 days, unless it is made with --expires never', async () => {
    const create = async (name, ...flags) => {
      const out = join(scratchFolder(), name);
      const args = ['token', 'create', name, '--role', 'viewer', '--out', out, '-o', 'json', ...flags];
      return JSON.parse(await outputOf(hub.run(args)));
    };
    const [usual] = await Promise.all([create('usual'), create('lasting', '--expires', 'never')]);
    expect(Date.parse(usual.expiresAt) - Date.parse(usual.createdAt)).toBe(90 * 86_400_000);
    expect(await outputOf(hub.run(['token', 'list']))).toMatch(/^lasting +viewer +\(all\) +never /m);
  });

  test('the command does not replace what it cannot read', async () => {
    const out = join(scratchFolder(), 'loop');
    symlinkSync('loop', out);
    expect(await errorOf(hub.run(['token', 'create', 'loop', '--role', 'viewer', '--out', out]))).toContain('ELOOP');
    expect(lstatSync(out).isSymbolicLink()).toBe(true);
    expect((await hub.client.tokens()).tokens.map(({ name }) => name)).not.toContain('loop');
  });

  test('the command does not replace what is not a file', async () => {
    const out = join(scratchFolder(), 'pipe');
    execFileSync('mkfifo', [out]);
    expect(await errorOf(hub.run(['token', 'create', 'pipe', '--role', 'viewer', '--out', out]))).toContain(
      'not a file',
    );
    expect(statSync(out).isFIFO()).toBe(true);
  });

  test('bad requests are refused by their cause', async () => {
    const create = (request) => hub.client.createToken({ name: 'x', role: 'viewer', ...request });
    await expect(create({ name: viewer.name })).rejects.toThrow('exists already');
    await expect(create({ name: 'admin' })).rejects.toThrow('data folder');
    await expect(create({ role: 'admin', namespaces: [ours] })).rejects.toThrow('no namespace limit');
    await expect(create({ namespaces: [''] })).rejects.toThrow('namespaces');
    await expect(create({ expiresInSeconds: 0 })).rejects.toThrow('more than 0');
    await expect(hub.client.revokeToken('nobody')).rejects.toThrow('no token named nobody');
  });

  test.concurrent.each(['revoked', 'expired'])('once %s, it is refused and its watch ends', async (end) => {
    const { name, client } = await newToken(hub, 'viewer', undefined, end === 'expired' && { expiresInSeconds: 2 });
    const watch = client.watch(hubKinds.cluster);
    await watch.next();
    if (end === 'revoked') await hub.client.revokeToken(name);
    const drain = async () => {
      for await (const event of watch) expect(event.type).toBe('MODIFIED');
    };
    await outcomeOf(drain());
    await expect(client.status()).rejects.toMatchObject({
      code: 'Unauthorized',
      message: expect.stringContaining(end),
    });
  });

  test('none is in Redis, the log or the list', async () => {
    const texts = textsUnder(join(hub.dataDir, 'redis'));
    const all = [...texts, hub.process.stderr, stringifyJson(await hub.client.tokens())].join();
    expect(all).toContain(`tokens:${viewer.name}`);
    expect(all.includes(viewer.token)).toBe(false);
  });
});

describe('roles', () => {
  test('a planner plans and tries, and writes nothing, not even what is there already', async () => {
    const map = configMap(ours, 'planned');
    const { clusters } = await planner.client.plan([map], { app: 'planned', to: 'all' });
    expect(clusters[0].changes).toMatchObject([{ action: 'create', check: { result: 'passed' } }]);
    expect((await planner.client.apply([map], { dryRun: true })).objects).toMatchObject([{ outcome: 'created' }]);
    await forbidden(planner.client.apply([own]));
    await forbidden(planner.client.create(kinds.configMap, map));
    await forbidden(planner.client.delete({ app: 'shop' }));
    await forbidden(viewer.client.rollout({ action: 'pause', name: 'any' }));
    expect(await hub.api.get(map)).toBeUndefined();
  });

  test('a saved plan is checked against whoever applies it', async () => {
    const rotated = secret(theirs, 'rotated', { key: 'old' });
    await hub.deploy([rotated], { app: 'rotated', to: 'all' });
    const { saved } = await planner.client.plan([{ ...rotated, stringData: { key: 'new' } }], { save: true });
    await forbidden(planner.client.applyPlan(saved));
    await forbidden(team.client.applyPlan(saved));
    await editor.client.applyPlan(saved);
    const stored = await editor.api.get(rotated);
    expect([stored.stringData, stored.metadata.annotations]).toEqual([{ key: 'new' }, undefined]);
  });

  test('an editor leaves clusters and settings alone', async () => {
    const cluster = await editor.api.get(clusterPath);
    const relabelled = withMetadata(cluster, { labels: { stolen: 'yes' } });
    await forbidden(editor.client.replace(hubKinds.cluster, relabelled));
    await forbidden(editor.client.apply([relabelled]));
    await forbidden(editor.client.brakeSettings({ objects: 1 }));
    await forbidden(editor.client.suspend({ all: true }));
    await forbidden(editor.client.resume({ cluster: member.name }));
    expect(await viewer.client.brakeSettings()).toMatchObject({ objects: 20 });
  });
});

describe('the value of a Secret', () => {
  test.each([viewer, planner])('is in nothing that $name reads', async (reader) => {
    const { client } = reader;
    for (const kind of [kinds.secret, hubKinds.overridePolicy, hubKinds.work, hubKinds.resourceBinding]) {
      const { items } = await client.list(kind);
      expect(items).not.toEqual([]);
      expectNoSecret([items, await firstEvent(reader, kind)]);
    }
    expect((await reader.api.get(password(planted))).stringData).toEqual({ password: '***' });
    expectNoSecret([await client.explain({ object: refOf(password(planted)) }), await client.status()]);
  });

  test('is shown to an editor', async () => {
    expect((await editor.api.get(password(planted))).stringData).toEqual({ password: planted });
  });

  test.each([
    ['the Secret', (value) => [password(value)], planted],
    ['its override', (value) => [override(value)], overriding],
    ['another override', (value) => [withMetadata(override(value), { name: 'guess' })], overriding],
  ])('cannot be guessed by a plan of %s', async (_what, objects, right) => {
    const attempt = async (value) => {
      const { saved, ...plan } = await planner.client.plan(objects(value), { save: true });
      const tried = await planner.client.apply(objects(value), { dryRun: true });
      const shared = await outcomeOf(planner.client.plan(objects(value), { app: 'other' }));
      return { plan, size: saved.sealed.length, tried: [tried.objects, tried.warnings], shared };
    };
    const guessed = await attempt(right);
    expect(guessed).toEqual(await attempt('x'.repeat(right.length)));
    expect(guessed.plan.warnings.join()).toContain('counts as changed');
    expectNoSecret(guessed);
  });

  test('does not come back from a dry run', async () => {
    for (const object of [password(planted), override(overriding)]) {
      const path = `${pathTo(object)}?dryRun=All`;
      await expect(planner.api.patch(path, {})).rejects.toThrow('403');
      await expect(planner.api.delete(path)).rejects.toThrow('403');
    }
    expectNoSecret(await planner.client.planDelete({ app: 'billing' }));
    expectNoSecret(await planner.client.planDelete({ objects: [refOf(override(overriding))] }));
  });

  test('is not copied into a planned object by an override that selects every kind', async () => {
    const ns = uniqueName();
    await hub.client.apply([overridePolicy(ns, 'all', [], setting(overriding))]);
    const plan = await planner.client.plan([configMap(ns, 'catcher')], { app: 'catcher', to: 'all' });
    expect(plan.clusters[0].changes).toMatchObject([{ action: 'create', check: { reason: 'Concealed' } }]);
    expectNoSecret(plan);
  });
});

describe('a token that is limited to a namespace', () => {
  const { client, api } = team;
  const lookalike = configMap(ours, 'hidden');
  const rolloutPolicy = (ns, objects) => ({
    ...policy(ns, ns ?? 'shared', objects, { stages: [{ name: 'all', targetCluster: {} }] }),
    apiVersion: 'flotilla.dev/v1alpha1',
    kind: ns ? 'RolloutPolicy' : 'ClusterRolloutPolicy',
  });

  test.each(
    Object.entries({
      'read an object': () => client.get(kinds.configMap, foreign.metadata),
      'ask for one that is absent': () => client.get(kinds.configMap, { namespace: theirs, name: 'absent' }),
      'list a namespace': () => client.list(kinds.secret, { namespace: theirs }),
      'watch a namespace': () => firstEvent(team, kinds.secret, { namespace: theirs }),
      'list cluster-wide policies': () => client.list(hubKinds.clusterPropagationPolicy),
      'create an object': () => client.create(kinds.configMap, configMap(theirs, 'new')),
      'patch nothing': () => client.mergePatch(kinds.configMap, foreign.metadata, {}),
      'apply what is there': () => client.apply([lookalike, foreign]),
      'apply a Namespace': () => client.apply([namespace(ours)]),
      'apply a cluster-scoped object with a namespace': () =>
        client.apply([withMetadata(namespace('x'), { namespace: ours })]),
      'apply a kind of unknown scope': () => client.apply([widget('unknown.example.com', ours, 'w')]),
      'apply a cluster-wide policy': () => client.apply([policy(undefined, 'flotilla-app-shop', [own])]),
      'apply a cluster-wide override': () => client.apply([overridePolicy(undefined, 'o', [own], setting('x'))]),
      'join an application': () => client.apply([lookalike], { app: 'billing' }),
      'prune an application': () => client.apply([], { app: 'billing', prune: true, allowEmpty: true }),
      'delete an application': () => client.delete({ app: 'billing' }),
      'delete an object': () => client.delete({ objects: [refOf(foreign)] }),
      'delete a Namespace by way of its own': () =>
        client.delete({ objects: [{ ...refOf(namespace(theirs)), namespace: ours }] }),
      'plan an apply': () => client.plan([foreign]),
      'plan a deletion': () => client.planDelete({ app: 'billing' }),
      'ask for a status': () => client.status({ objects: [refOf(foreign)] }),
      explain: () => client.explain({ object: refOf(foreign) }),
      retry: () => client.retry({ namespace: theirs }),
      rebalance: () => client.rebalance({ app: 'billing' }),
      suspend: () => client.suspend({ app: 'billing' }),
      resume: () => client.resume({ app: 'billing' }),
      'follow a rollout': () => client.rollout({ action: 'status', name: 'any', namespace: theirs }),
      import: () => client.import(member.name, { namespace: theirs }),
    }),
  )('may not %s outside', async (_deed, attempt) => {
    await forbidden(attempt());
    expect(await hub.api.get(lookalike)).toBeUndefined();
  });

  test('finds no name from outside in any reply', async () => {
    const unclaimed = configMap(ours, 'unclaimed');
    const idle = policy(ours, 'idle', [lookalike]);
    await hub.client.apply([
      rolloutPolicy(theirs, [foreign]),
      policy(theirs, 'near', [configMap(theirs, 'unclaimed')]),
    ]);
    await hub.client.suspend({ app: 'billing' });
    const replies = await Promise.all([
      client.apply([unclaimed, idle]),
      ...[kinds.configMap, kinds.secret, hubKinds.work, hubKinds.event, hubKinds.resourceBinding].map((kind) =>
        client.list(kind),
      ),
      firstEvent(team, kinds.configMap),
      client.status(),
      client.status({ app: 'billing' }),
      client.retry(),
      outcomeOf(client.rollout({ action: 'status', name: 'absent', namespace: ours })),
    ]);
    for (const object of [own, unclaimed, idle, lookalike])
      replies.push(await outcomeOf(client.explain({ object: refOf(object) })));
    await hub.client.resume({ app: 'billing' });
    expect(stringifyJson(replies)).not.toMatch(new RegExp(`${theirs}|billing`));
    expect(replies[3].items.length).toBeGreaterThan(0);
    expect(await api.list(`/apis/work.karmada.io/v1alpha1/namespaces/karmada-es-${member.name}/works`)).toHaveLength(
      replies[3].items.length,
    );
  });

  test('follows a cluster-wide rollout of its objects, and may not steer it', async () => {
    const shared = [configMap(ours, 'staged'), configMap(theirs, 'staged')];
    await hub.deploy([...shared, rolloutPolicy(undefined, shared)], { app: 'staged', to: 'all' });
    const status = await client.rollout({ action: 'status', name: 'shared', namespace: ours });
    expect(status.history[0].changed.some).toEqual([refOf(shared[0])]);
    await forbidden(client.rollout({ action: 'pause', name: 'shared', namespace: ours }));
  });

  test('sees and confirms only its own part of a hold', async () => {
    const maps = [configMap(ours, 'braked'), configMap(theirs, 'braked')];
    await hub.deploy([configMap(ours, 'stays'), ...maps], { app: 'braked', to: 'all' });
    const settings = await hub.client.brakeSettings();
    await hub.client.brakeSettings({ objects: 0, objectsPercent: 0 });
    await hub.client.apply([configMap(ours, 'stays')], { app: 'braked', prune: true });
    const heldFor = async (one) => (await one.holds()).holds.flatMap(({ removals }) => removals);
    await vi.waitFor(async () => expect(await heldFor(client)).toMatchObject([refOf(maps[0])]), { timeout: 10_000 });
    await client.confirmHolds({ all: true });
    expect(await heldFor(hub.client)).toMatchObject([refOf(maps[1])]);
    await hub.client.brakeSettings(settings);
  });

  test('runs an application of its own from start to end', async () => {
    const maps = [configMap(ours, 'a'), configMap(ours, 'b')];
    const { saved } = await client.plan(maps, { app: 'cart', to: 'all', save: true });
    await client.applyPlan(saved);
    await hub.settled(maps);
    await client.apply([maps[0], rolloutPolicy(ours, [maps[0]])], { app: 'cart', prune: true });
    expect((await client.rollout({ action: 'pause', name: ours, namespace: ours })).policy.namespace).toBe(ours);
    await client.suspend({ app: 'cart' });
    expect((await client.resume({ app: 'cart' })).lifted).toHaveLength(1);
    expect((await client.rebalance({ app: 'cart' })).rebalanced).toBeGreaterThan(0);
    expect((await client.delete({ app: 'cart' })).objects).toHaveLength(2);
  });

  test('gets no cluster-scoped object by way of a CRD that comes later', async () => {
    const group = `${uniqueName()}.example.com`;
    const [early, sneaked] = [widget(group, theirs, 'early'), widget(group, ours, 'sneaked')];
    await hub.client.apply([early]);
    await client.apply([sneaked]);
    await hub.client.apply([widgetDefinition(group, 'Cluster')]);
    const { objects } = await hub.client.export();
    const widgets = objects.filter(({ apiVersion }) => apiVersion === early.apiVersion).map(refOf);
    expect(widgets).toEqual([{ ...refOf(early), namespace: '' }, refOf(sneaked)]);
  });

  test('imports from its own namespace', async () => {
    const running = configMap(ours, 'running');
    await member.create(running);
    const { objects } = await client.import(member.name, { namespace: ours });
    expect(objects).toEqual([{ ...refOf(running), outcome: 'created' }]);
  });
});

test('the audit log has changes and refusals, in Redis and as log lines, and no value', async () => {
  const { name, client } = await newToken(hub, 'editor', [ours]);
  const audited = secret(ours, 'audited', { password: planted });
  await client.apply([audited], { dryRun: true });
  await client.apply([audited]);
  await client.apply([audited]);
  await forbidden(client.apply([password(planted)]));
  await client.delete({ objects: [refOf(audited)] });

  const { entries } = JSON.parse(await outputOf(hub.run(['audit', '--token', name, '--since', '1d', '-o', 'json'])));
  expect(entries).toMatchObject([
    { token: name, action: 'apply', outcome: 'done', objects: [{ ...refOf(audited), change: 'created' }] },
    { token: name, action: 'apply', outcome: 'refused', objects: [refOf(password(planted))] },
    { token: name, action: 'delete', outcome: 'done', objects: [{ ...refOf(audited), change: 'deleted' }] },
  ]);
  const log = hub.process.stdout + hub.process.stderr;
  const lines = log.split('\n').filter((line) => line.includes(`"token":"${name}"`));
  expect(lines.map((line) => JSON.parse(line).audit)).toEqual(entries);
  expect((await hub.client.audit({ object: `token/${name}` })).entries).toMatchObject([
    { token: 'admin', action: 'token create' },
  ]);
  expectNoSecret([await hub.client.audit(), log]);
});
