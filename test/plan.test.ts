import { readFileSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeRef, hubKinds, refOf, stringifyJson } from '@flotilla/core';
import { describe, expect, test, vi } from 'vitest';
import {
  applyPolicyFor,
  configMap,
  deployment,
  edited,
  hubForFile,
  members,
  namespace,
  on,
  policy,
  proxyForFile,
  scratchFolder,
  secret,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
} from './harness/index.ts';

const [first, second, third] = members;
const proxy = await proxyForFile(first);
const hub = await hubForFile({ members: [proxy, second, third] });
const { client } = hub;

/** An application in a namespace of its own, on the first member unless told otherwise. */
function application(to = `name=${first.name}`) {
  const ns = uniqueName();
  return { ns, options: { app: ns, to } };
}

const changesOn = (plan, { name } = first) =>
  Object.fromEntries(
    plan.clusters.find(({ cluster }) => cluster === name)?.changes.map((one) => [one.name, one]) ?? [],
  );

const actionsOn = (plan, member?) =>
  Object.fromEntries(Object.values(changesOn(plan, member)).map(({ name, action }) => [name, action]));

const runPlan = (objects, ...flags) =>
  hub.run(['plan', '-f', '-', ...flags], { stdin: objects.map((object) => stringifyJson(object)).join('\n---\n') });

const override = (ns, kind, plaintext, clusterNames?) => ({
  apiVersion: 'policy.karmada.io/v1alpha1',
  kind: 'OverridePolicy',
  metadata: { name: 'override', namespace: ns },
  spec: {
    resourceSelectors: [{ apiVersion: 'v1', kind }],
    overrideRules: [{ targetCluster: clusterNames && { clusterNames }, overriders: { plaintext } }],
  },
});

const frozen = (ns, name, value) => ({ ...configMap(ns, name, { value }), immutable: true });

test('a plan stores nothing and sends only dry runs, and the apply then does what it said', async () => {
  const { ns, options } = application('all');
  const guarded = withMetadata(configMap(ns, 'guarded'), { annotations: { 'flotilla.dev/protect': 'true' } });
  const rules = applyPolicyFor('rules', [frozen(ns, 'frozen', '')], { onImmutableChange: 'Recreate' });
  const kept = [configMap(ns, 'same'), rules];
  const old = [...kept, deployment(ns, 'web'), frozen(ns, 'frozen', '1'), configMap(ns, 'gone'), guarded];
  const next = [
    ...kept,
    deployment(ns, 'web', { image: 'nginx:1.28' }),
    frozen(ns, 'frozen', '2'),
    configMap(ns, 'new'),
  ];
  await hub.deploy(old, options);
  const templates = [...old, ...next].filter((object) => object !== rules);
  const look = async (member) =>
    Object.fromEntries(await Promise.all(templates.map(async (one) => [one.metadata.name, await member.get(one)])));
  const hubVersion = async () => (await client.list(hubKinds.cluster)).resourceVersion;
  const [before, version, sent] = [await Promise.all(members.map(look)), await hubVersion(), proxy.requests.length];

  const plan = await client.plan(next, { ...options, prune: true });

  expect(await hubVersion()).toBe(version);
  expect(await Promise.all(members.map(look))).toEqual(before);
  const writes = proxy.requests.slice(sent).filter(({ method }) => method !== 'GET');
  expect(new Set(writes.map(({ method }) => method))).toEqual(new Set(['PATCH', 'POST', 'DELETE']));
  expect(writes.filter(({ url }) => !url.includes('dryRun=All'))).toEqual([]);
  expect(changesOn(plan).web).toMatchObject({
    check: { result: 'passed' },
    diff: [{ field: 'spec.template.spec.containers[name=app].image', before: 'nginx:1.27', after: 'nginx:1.28' }],
  });

  await client.apply(next, { ...options, prune: true });
  await hub.settled(templates);
  const deed = (was, is) => {
    if (!was || !is) return is ? 'create' : 'delete';
    if (was.metadata.uid !== is.metadata.uid) return 'replace';
    return was.metadata.resourceVersion === is.metadata.resourceVersion ? undefined : 'change';
  };
  for (const [index, member] of members.entries()) {
    const deeds = Object.entries(await look(member)).map(([name, is]) => [name, deed(before[index][name], is)]);
    const { guarded: stays, ...planned } = actionsOn(plan, member);
    expect(Object.fromEntries(deeds)).toEqual(planned);
    expect([stays, planned]).toEqual(['leave', { web: 'change', frozen: 'replace', gone: 'delete', new: 'create' }]);
  }
  expect((await client.plan(next, { ...options, prune: true })).clusters).toEqual([]);
});

describe.concurrent('a member tells', () => {
  test('what it would refuse', async () => {
    const { ns, options } = application();
    await hub.deploy([frozen(ns, 'frozen', '1')], options);
    await first.create(configMap(ns, 'theirs'));
    await first.patch(namespace(ns), { metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } } });
    const hard = { services: '0' };
    const quota = {
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { name: 'quota', namespace: ns },
      spec: { hard },
    };
    await first.create(quota);
    await first.patch(`/api/v1/namespaces/${ns}/resourcequotas/quota/status`, { status: { hard, used: hard } });
    const named = (kind, name, spec) => ({ apiVersion: 'v1', kind, metadata: { name, namespace: ns }, spec });
    await first.create(named('ServiceAccount', 'default', undefined));
    const objects = [
      frozen(ns, 'frozen', '2'),
      configMap(ns, 'theirs', { key: 'ours' }),
      deployment(ns, 'typo', { replica: 1 }),
      named('Service', 'over', { ports: [{ port: 80 }] }),
      named('Pod', 'unsafe', { containers: [{ name: 'app', image: 'nginx' }] }),
      widget(`${ns}.example.com`, ns, 'undefined'),
    ];

    const plan = await client.plan(objects, { ...options, fieldValidation: 'Ignore' });
    const checks = Object.values(changesOn(plan)).map(({ name, check }) => [
      name,
      `${check.result} ${check.reason}: ${check.message}`,
    ]);
    expect(Object.fromEntries(checks)).toEqual({
      frozen: expect.stringMatching(/^failed Immutable/),
      theirs: expect.stringMatching(/^failed NotOwned/),
      typo: expect.stringMatching(/^failed .*replica/),
      over: expect.stringMatching(/^failed .*exceeded quota/),
      unsafe: expect.stringMatching(/^failed .*PodSecurity/),
      undefined: expect.stringMatching(/^failed KindNotServed/),
    });
    expect(changesOn(await client.plan([objects[1]], { ...options, adopt: true })).theirs).toMatchObject({
      action: 'adopt',
      diff: [{ field: 'data.key', before: 'value', after: 'ours' }],
    });
  });

  test('what its strategies and ignored fields leave alone', async () => {
    const { ns, options } = application();
    const rules = {
      once: { strategy: 'CreateOnly' },
      read: { strategy: 'ReadOnly' },
      partly: { strategy: 'Update', ignoreDifferences: [{ jsonPointers: ['/data/a'] }] },
    };
    const version = (value) =>
      Object.entries(rules).flatMap(([name, rule]) => {
        const object = configMap(ns, name, { a: value, b: value });
        return [object, applyPolicyFor(name, [object], rule)];
      });
    await hub.deploy(version('1'), options);
    expect(changesOn(await client.plan(version('2'), options))).toMatchObject({
      once: { action: 'none', diff: [], note: expect.stringContaining('CreateOnly') },
      read: { action: 'none', diff: [], note: expect.stringContaining('ReadOnly') },
      partly: { action: 'change', diff: [{ field: 'data.b' }], note: expect.stringContaining('data.a') },
    });
    expect(changesOn(await client.plan(version('2'), { ...options, offline: true })).partly.diff).toHaveLength(2);
  });

  test('nothing of an object whose namespace or CRD comes with it, and whether those could go again', async () => {
    const { ns, options } = application();
    const group = `${ns}.example.com`;
    const objects = [namespace(ns), widgetDefinition(group), widget(group, ns, 'gadget'), configMap(ns, 'settings')];
    const implied = configMap(`${ns}-implied`, 'elsewhere');
    const unchecked = (words) => ({
      action: 'create',
      check: { result: 'not checked', message: expect.stringContaining(words) },
    });
    expect(changesOn(await client.plan([...objects, implied], options))).toMatchObject({
      [ns]: { action: 'create', check: { result: 'passed' } },
      [`widgets.${group}`]: { action: 'create', check: { result: 'passed' } },
      gadget: unchecked('CRD'),
      settings: unchecked('namespace'),
      elsewhere: unchecked('namespace'),
    });
    expect(await first.get(namespace(ns))).toBeUndefined();

    await hub.deploy(objects, options);
    expect(Object.values(actionsOn(await client.planDelete({ app: ns })))).toEqual(objects.map(() => 'delete'));
    await first.create(configMap(ns, 'theirs'));
    expect(changesOn(await client.planDelete({ app: ns }))[ns]).toMatchObject({
      action: 'leave',
      note: expect.stringContaining(`ConfigMap/${ns}/theirs`),
    });
    for (const object of objects) expect((await first.get(object)).metadata.deletionTimestamp).toBeUndefined();
  });

  test('of a held change too, but an earlier one is not put down to it', async () => {
    const { ns, options } = application();
    const version = (a, b) => [configMap(ns, 'settings', { a, b }), configMap(ns, 'other', { a })];
    await hub.deploy(version('1', '1'), options);
    await client.suspend({ app: ns });
    expect(changesOn(await client.plan(version('2', '1'), options)).other).toMatchObject({
      action: 'change',
      held: { kind: 'Suspended' },
      check: { result: 'passed' },
    });
    await client.apply(version('2', '1'), options);
    const changes = changesOn(await client.plan(version('2', '2'), options));
    expect(Object.keys(changes)).toEqual(['settings']);
    expect(changes.settings.diff).toEqual([{ field: 'data.b', before: '1', after: '2' }]);
    expect(changesOn(await client.planDelete({ app: ns })).other).toMatchObject({ action: 'delete', held: {} });
  });
});

describe.concurrent('the command', () => {
  test('shows the same diff once, what a policy drags along, and replica moves', async () => {
    const ns = uniqueName();
    const [web, extra] = [deployment(ns, 'web', { replicas: 6 }), configMap(ns, 'extra')];
    const placed = (objects, ...clusters) => {
      const { placement } = on(...clusters.map(({ name }) => name));
      const replicaScheduling = { replicaSchedulingType: 'Divided', replicaDivisionPreference: 'Weighted' };
      return policy(ns, 'placing', objects, { placement: { ...placement, replicaScheduling } });
    };
    await hub.deploy([web, extra, placed([web], first, second)]);
    const { code, stdout } = await runPlan([placed([web, extra], ...members)], '--detailed-exitcode');
    expect(code).toBe(2);
    expect(stdout).toContain(`ConfigMap/${ns}/extra is dragged along: PropagationPolicy/${ns}/placing claims it`);
    expect(stdout).toContain(`replicas on ${third.name}: 0 -> 2`);
    expect(stdout).toContain(`# On ${first.name}, ${second.name}\n`);
    expect(stdout.match(/^- +spec.replicas: 3\n\+ +spec.replicas: 2$/gm)).toHaveLength(1);
    expect(stdout.match(/extra would be created/g)).toHaveLength(1);
    expect(stdout).not.toContain('\x1b');
    expect(await runPlan([web], '--detailed-exitcode')).toMatchObject({ code: 0, stdout: 'No changes.\n' });
  });

  test('shows no Secret value in any output or in the saved file, and fails for a failed override', async () => {
    const { ns, options } = application();
    const set = (value) => override(ns, 'Secret', [{ path: '/data/extra', operator: 'add', value: btoa(value) }]);
    await hub.deploy([secret(ns, 'key', { password: 'hidden-one' }), set('hidden-two')], options);
    const next = [
      secret(ns, 'key', { password: 'hidden-three' }),
      set('hidden-four'),
      secret(ns, 'new', { a: 'hidden' }),
    ];
    const file = join(scratchFolder(), 'plan');
    const runs = await Promise.all(
      [
        ['--out', file],
        ['-o', 'json'],
        ['-o', 'markdown', '--offline'],
      ].map((flags) => runPlan(next, '--app', ns, ...flags)),
    );
    for (const { code, stdout, stderr } of runs) {
      expect([code, stdout]).toEqual([0, expect.stringMatching(/data\.password[^]*\*\*\*/)]);
      expect(stdout + stderr + readFileSync(file, 'utf8')).not.toMatch(/hidden|aGlkZGVu/);
    }

    const end = proxy.intercept('PATCH', `${ns}/secrets/key`, ({ refuse }) =>
      refuse(403, 'hidden-one is now hidden-three'),
    );
    expect(changesOn(await client.plan(next, options)).key.check.message).toBe('*** is now ***');
    end();

    const broken = override(ns, 'Secret', [{ path: '/no/such', operator: 'replace', value: 'hidden' }]);
    const failed = await runPlan([broken], '--out', `${file}-2`);
    expect(failed).toMatchObject({ code: 1, stdout: expect.stringContaining('would fail (OverrideFailed)') });
    expect(failed.stdout).not.toContain('hidden');
    expect(existsSync(`${file}-2`)).toBe(false);
  });

  test('fails for a cluster that does not answer (simulated), unless that is allowed', async () => {
    const { ns, options } = application('all');
    await hub.deploy([configMap(ns, 'settings')], options);
    const end = proxy.intercept('GET', `${ns}/configmaps/settings`, ({ drop }) => drop());
    const next = [configMap(ns, 'settings', { key: 'new' })];
    const [strict, lenient] = await Promise.all([runPlan(next), runPlan(next, '--max-unreachable', '1')]);
    end();
    expect(strict).toMatchObject({ code: 1, stderr: expect.stringContaining(`${first.name} could not be checked`) });
    expect(lenient).toMatchObject({ code: 0, stdout: expect.stringContaining(`${first.name}: not checked: Cannot`) });
  });

  test('carries out a saved plan once, whatever else has happened, and not an edited one', async () => {
    const { ns, options } = application();
    await hub.deploy([configMap(ns, 'settings'), configMap(ns, 'other')], options);
    const file = join(scratchFolder(), 'plan');
    const next = configMap(ns, 'settings', { key: 'new' });
    await runPlan([next], '--out', file);
    await hub.deploy([configMap(ns, 'other', { key: 'unrelated' })]);

    const saved = JSON.parse(readFileSync(file, 'utf8'));
    const flipped = saved.sealed.slice(0, 40) + (saved.sealed[40] === 'A' ? 'B' : 'A') + saved.sealed.slice(41);
    for (const change of [{ summary: [] }, { sealed: flipped }, { sealed: '{}' }])
      await expect(client.applyPlan({ ...saved, ...change })).rejects.toThrow('damaged, or has been edited');
    const foreign = { ...saved, sealed: '0'.repeat(16) + saved.sealed.slice(16) };
    await expect(client.applyPlan(foreign)).rejects.toThrow('another hub');
    writeFileSync(`${file}-cut`, readFileSync(file).subarray(0, 200));
    expect(await hub.run(['apply', '--plan', `${file}-cut`])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('damaged'),
    });

    expect(await hub.run(['apply', '--plan', file, '--wait'])).toMatchObject({ code: 0 });
    expect((await first.get(next)).data).toEqual(next.data);
    await expect(client.applyPlan(saved)).rejects.toThrow(`${describeRef(refOf(next))} has changed`);
  });

  test("plans a cluster's labels and a deletion, and refuses a plan that the fleet has overtaken", async () => {
    const { ns, options } = application();
    const settings = configMap(ns, 'settings');
    await hub.deploy([settings], { ...options, to: `name!=${first.name},!${ns}` });
    const cluster = await client.get(hubKinds.cluster, second);
    const labelled = edited(cluster, ({ metadata }) => (metadata.labels[ns] = 'out'));
    const plan = await client.plan([labelled], { save: true });
    expect(plan.clusters).toMatchObject([
      { cluster: second.name, changes: [{ name: 'settings', action: 'delete', held: { kind: 'Brake' } }] },
    ]);

    const file = join(scratchFolder(), 'plan');
    const deletion = await hub.run(['plan', '--delete', 'configmap/settings', '-n', ns, '--out', file]);
    expect(deletion.stdout).toContain(
      `# On ${second.name}, ${third.name}\n- ConfigMap/${ns}/settings would be deleted`,
    );
    await client.applyPlan(plan.saved);
    const hold = await vi.waitUntil(
      async () =>
        (await client.holds()).holds.find(({ removals }) => removals.some(({ namespace }) => namespace === ns)),
      { timeout: 30_000 },
    );
    expect(await hub.run(['holds', 'confirm', hold.id])).toMatchObject({ code: 0 });
    await vi.waitFor(async () => expect(await second.get(settings)).toBeUndefined(), { timeout: 30_000 });
    const { code, stderr } = await hub.run(['apply', '--plan', file]);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`Cluster/${second.name} has changed`)]);
    expect(await hub.api.get(settings)).toBeDefined();
  });
});
