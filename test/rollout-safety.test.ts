import { Loop, messageOf } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { byWeights, configMap, createdIn, deployment, hubForFile, members, on, policy } from './harness/index.ts';
import { overridePolicy, proxyForFile, uniqueName, withMetadata, workloadsForFile } from './harness/index.ts';
import { errorOf, outputOf, startOnTerminal } from './harness/programs.ts';
import { deployments, env, manual, resourceSelectors, Shop, until } from './harness/shop.ts';
import { newToken } from './harness/tokens.ts';

// These clusters run the real workload controllers. Their kubelets are simulated.

const [canary, prod] = members;
const [hub, proxy, kubelets] = await Promise.all([hubForFile(), proxyForFile(prod), workloadsForFile([canary, prod])]);
await Promise.all([hub.join(canary, { env: 'staging' }), hub.join(proxy, { env: 'prod' })]);
await hub.ready();

const fleet = { hub, canary, prod, proxy, kubelets };
const apply = (objects, options?) => hub.client.apply(objects, options);
const presenceOf = (object) => Promise.all([canary, prod].map(async (one) => (await one.get(object)) !== undefined));
const editByHand = (cluster, object) => cluster.patch(object, object);

/** Returns once an unrelated change has gone all the way to both clusters, so that earlier ones have had their turn. */
function roundTrip() {
  const ns = uniqueName();
  return hub.deploy([configMap(ns, 'marker')], { app: ns, to: 'all' });
}

/** Revision 2 is on the canary, where its pods crash. It has not failed yet. */
async function crashingAtCanary(options?) {
  const shop = await Shop.open(fleet, options);
  await apply([shop.web('bad-slow')]);
  await shop.has('bad-slow v1');
  return shop;
}

/** The shop as an application with `v1` everywhere, under a RolloutPolicy with these options. */
async function openApplication(options = () => ({})) {
  const shop = new Shop(fleet);
  await apply([shop.staging()]);
  await apply([shop.web('v1'), shop.settings('v1')], { app: shop.ns, to: 'all' });
  await shop.reaches('Complete');
  await apply([shop.staging(options(shop))]);
  return Object.assign(shop, { flags: ['--app', shop.ns, '--to', 'all'] });
}

async function expectProdSpared(shop, lastGood = 1) {
  await roundTrip();
  expect(shop.tagsSentToProd).toEqual(['v1']);
  expect(await shop.rollout()).toMatchObject({ lastGood });
}

describe.concurrent('a bad release does not pass its canary', () => {
  test('when failover takes its replicas from there', async () => {
    const shop = await Shop.open(fleet, { progressDeadlineSeconds: 8 });
    const divided = policy(shop.ns, 'everywhere', [], {
      resourceSelectors,
      placement: { replicaScheduling: byWeights([canary, prod], [1, 1]) },
      propagateDeps: true,
      failover: { application: { decisionConditions: { tolerationSeconds: 3 }, purgeMode: 'Directly' } },
    });
    await outputOf(hub.runApply([shop.web('v1', { replicas: 2 }), divided], '--wait=healthy'));
    const { lastGood } = await shop.rollout();

    await errorOf(hub.runApply([shop.web('bad-slow', { replicas: 2 })], '--wait=healthy'));
    await shop.reaches('RolledBack');
    await expectProdSpared(shop, lastGood);
    expect(await shop.tags([canary])).not.toBe('bad-slow');
  });

  test.each([
    ['by hand', (shop) => outputOf(shop.run('undo'))],
    ['at its deadline', (shop) => apply([shop.staging({ progressDeadlineSeconds: 1 })])],
  ])('when its PropagationPolicy is deleted and applied again, and it is taken back %s', async (_, takeBack) => {
    const shop = await crashingAtCanary({ settleSeconds: 1 });
    const settled = () => until(async () => expect((await shop.rollout()).phase).not.toBe('Settling'));
    await outputOf(hub.run(['delete', 'propagationpolicy/everywhere', '-n', shop.ns]));
    await settled();
    await apply([shop.placing]);
    await settled();
    await expectProdSpared(shop);

    await takeBack(shop);
    await shop.has('v1 v1');
    await expectProdSpared(shop);
  });

  test('when a typo leaves that stage with no cluster, unless the stage is optional', async () => {
    const first = { targetCluster: env('stagign') };
    const shop = await Shop.open(fleet, { first });
    await errorOf(hub.runApply([shop.web('v2')], '--wait', '--timeout=2s'));
    await shop.reaches('Blocked');
    await expectProdSpared(shop);

    await outputOf(hub.runApply([shop.staging({ first: { ...first, optional: true } })], '--wait'));
    await shop.has('v2 v2');
  });

  test('when its Deployment is paused, so that only the old pods run', async () => {
    const shop = await Shop.open(fleet);
    await errorOf(hub.runApply([shop.web('bad-slow', { paused: true })], '--wait=healthy', '--timeout=3s'));
    await until(async () => {
      const { metadata, status } = await canary.get(shop.web(''));
      expect([metadata.generation, status]).toMatchObject([2, { observedGeneration: 2, availableReplicas: 1 }]);
    });
    await expectProdSpared(shop);
  });

  test('when its RolloutPolicy is deleted after the rollback', async () => {
    const shop = await Shop.open(fleet);
    await errorOf(hub.runApply([shop.web('bad')], '--wait'));
    await outputOf(hub.run(['delete', 'rolloutpolicy/web', '-n', shop.ns]));
    await roundTrip();
    await errorOf(hub.runApply([shop.web('bad')], '--wait', '--timeout=2s'));
    expect([await shop.tags(), shop.tagsSentToProd]).toEqual(['v1 v1', ['v1']]);

    await outputOf(hub.runApply([shop.web('v3')], '--wait=healthy'));
    expect([await shop.tags(), shop.tagsSentToProd]).toEqual(['v3 v3', ['v1', 'v3']]);
  });

  test.each([
    ['bad-2', 'CrashLoopBackOff'],
    ['missing', 'ImagePullBackOff'],
    ['unschedulable', 'Insufficient cpu'],
  ])('and the cause of the rollback of %s names the pod and %s', async (tag, reason) => {
    const shop = await Shop.open(fleet);
    const cause = new RegExp(`web-\\w+-\\w{5}\\b.*${reason}`);
    expect(await errorOf(hub.runApply([shop.web(tag, { progressDeadlineSeconds: 3 })], '--wait'))).toMatch(cause);
    expect(await outputOf(shop.run('history'))).toMatch(cause);
    await expectProdSpared(shop);
  });
});

describe.concurrent('a rollout stages', () => {
  const denyAll = ({ ns }) => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: 'deny-all', namespace: ns },
    spec: { podSelector: {}, policyTypes: ['Ingress'] },
  });

  test.each([
    ['selects only its Deployments', () => ({ resourceSelectors: [deployments] })],
    ['names it', ({ ns }) => ({ resourceSelectors: undefined, applications: [ns] })],
  ])('all of an application, if its policy %s', async (_, selection) => {
    const shop = await openApplication((one) => ({ ...manual, ...selection(one) }));
    const applied = await hub.runApply([shop.web('v1'), shop.settings('v1'), denyAll(shop)], ...shop.flags, '--wait');
    expect(applied.code, applied.stderr).toBe(3);
    await roundTrip();
    expect(await presenceOf(denyAll(shop))).toEqual([true, false]);

    await outputOf(shop.run('approve'));
    await shop.reaches('Complete');
    expect(await presenceOf(denyAll(shop))).toEqual([true, true]);
  });

  test('an application by the more precise of two policies that each select a part', async () => {
    const shop = await openApplication(() => ({ resourceSelectors: [deployments] }));
    const selectors = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'settings' }];
    await apply([withMetadata(shop.staging({ ...manual, resourceSelectors: selectors }), { name: 'x-precise' })]);

    const applied = await hub.runApply([shop.web('v2'), shop.settings('v1')], ...shop.flags, '--wait');
    expect(applied).toMatchObject({ code: 3, stderr: expect.stringContaining('approve x-precise') });
    expect([await shop.tags(), shop.tagsSentToProd]).toEqual(['v2 v1', ['v1']]);
  });

  test('the dependencies that follow what it selects', async () => {
    const shop = new Shop(fleet);
    const web = shop.web('v1');
    web.spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: 'settings' } }];
    const selection = { resourceSelectors: [deployments] };
    const placing = policy(shop.ns, 'web', [web], { propagateDeps: true });
    await outputOf(hub.runApply([web, shop.settings('v1'), placing, shop.staging(selection)], '--wait'));

    const applied = await hub.runApply([shop.settings('v2'), shop.staging({ ...selection, ...manual })], '--wait');
    expect(applied.code, applied.stderr).toBe(3);
    const copies = await Promise.all([canary, prod].map((one) => one.get(shop.settings(''))));
    expect(copies.map(({ data }) => data.value)).toEqual(['v2', 'v1']);
  });

  test('a move so that the new cluster has the object before the old one loses it', async () => {
    const shop = new Shop(fleet);
    const worker = deployment(shop.ns, 'worker');
    const placed = (cluster) => policy(shop.ns, 'worker', [worker], on(cluster.name));
    await outputOf(hub.runApply([shop.web('v1'), worker, shop.placing, placed(canary), shop.staging()], '--wait'));

    const applied = await hub.runApply([placed(prod), shop.staging(manual)], '--wait');
    expect(applied.code, applied.stderr).toBe(3);
    await roundTrip();
    expect(await presenceOf(worker)).toEqual([true, false]);

    await outputOf(shop.run('approve'));
    await until(async () => expect(await presenceOf(worker)).toEqual([false, true]));
    await shop.reaches('Complete');
  });
});

describe.concurrent('a rollback', () => {
  test("runs no earlier release's hook again", async (context) => {
    const shop = new Shop(fleet);
    const created = [canary, prod].map((one) => createdIn(one, `/apis/batch/v1/namespaces/${shop.ns}/jobs`, context));
    const migration = (image) => ({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'migrate', namespace: shop.ns, annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } },
      spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'migrate', image }] } } },
    });
    const staging = shop.staging({
      resourceSelectors: [...resourceSelectors, { apiVersion: 'batch/v1', kind: 'Job' }],
    });
    const release = (...objects) => hub.runApply([...objects, staging], '--app', shop.ns, '--to', 'all', '--wait');
    await outputOf(release(migration('schema:1'), shop.web('v1')));

    await errorOf(release(migration('schema:2'), shop.web('bad', { progressDeadlineSeconds: 4 })));
    await shop.has('v1 v1');
    await roundTrip();
    const runs = created.map((jobs) => jobs.map(({ spec }) => spec.template.spec.containers[0].image));
    expect(runs).toEqual([['schema:1', 'schema:2'], ['schema:1']]);
  });

  test('by hand leaves plan saying that the clusters run something else', async () => {
    const shop = await Shop.open(fleet);
    const plan = () => hub.run(['plan', '-f', '-', '--detailed-exitcode'], { stdin: JSON.stringify(shop.web('v2')) });
    await outputOf(hub.runApply([shop.web('v2')], '--wait'));
    await outputOf(plan());

    await outputOf(shop.run('undo'));
    await shop.has('v1 v1');
    const { code, stdout } = await plan();
    expect(code, stdout).toBe(2);
    expect(stdout).not.toContain('No changes');
  });

  test('by hand keeps the cause of the failure', async () => {
    const shop = await Shop.open(fleet, { onFailure: 'Pause' });
    await errorOf(hub.runApply([shop.web('bad')], '--wait'));
    await outputOf(shop.run('undo'));
    await shop.has('v1 v1');
    expect(await outputOf(shop.run('history'))).toMatch(/^2 +RolledBack.*web on member1/m);
  });

  test('of a paused rollout still shows the pause', async () => {
    const shop = await crashingAtCanary();
    await outputOf(shop.run('pause'));
    await outputOf(shop.run('undo'));
    await shop.has('v1 v1');
    expect(await shop.rollout()).toMatchObject({ paused: true });
    expect(await outputOf(shop.run('status', '--watch=false'))).toMatch(/paused/i);
  });
});

describe.concurrent('while a script keeps editing a staged object', () => {
  function keepEditing(shop, { onTestFinished }) {
    const edit = () => hub.api.patch(shop.settings(''), shop.settings(`${Date.now()}`));
    const script = new Loop(edit, { everyMs: 400, onError: (error) => expect.unreachable(messageOf(error)) });
    script.wake();
    onTestFinished(() => script.stop());
  }

  test('a revision is cut all the same', async (context) => {
    const shop = await Shop.open(fleet, { settleSeconds: 2 });
    keepEditing(shop, context);
    await until(async () => expect((await canary.get(shop.settings(''))).data.value).not.toBe('v1'), 90_000);
  });

  test('a revision that fails is rolled back without waiting for the edits to settle', async (context) => {
    const shop = await Shop.open(fleet, { settleSeconds: 120 });
    await apply([shop.web('bad', { progressDeadlineSeconds: 3 })]);
    keepEditing(shop, context);
    await until(async () => expect((await shop.rollout()).history[1]).toMatchObject({ state: 'RolledBack' }));
    await shop.has('v1 v1');
  });
});

describe.concurrent('the history and an approval show the fields that change', () => {
  const diffsIn = (changes) => Object.fromEntries(changes.map(({ name, diff }) => [name, diff]));

  test('for each of ten objects', async () => {
    const shop = await Shop.open(fleet);
    const ten = (word) => Array.from({ length: 10 }, (_, at) => configMap(shop.ns, `c${at}`, { key: `${word}-${at}` }));
    await outputOf(hub.runApply(ten('old'), '--wait'));
    await apply([...ten('new'), shop.staging(manual)]);
    await shop.reaches('AwaitingApproval');

    const expected = Object.fromEntries(
      ten('').map((_, at) => [`c${at}`, [{ field: 'data.key', before: `old-${at}`, after: `new-${at}` }]]),
    );
    const { history, awaiting } = await shop.rollout('status', { diff: true });
    expect([diffsIn(history.at(-1).changes), diffsIn(awaiting.changes)]).toEqual([expected, expected]);
    const approved = await outputOf(shop.run('approve'));
    for (const at of ten('').keys()) expect(approved).toMatch(new RegExp(`old-${at}[^]*new-${at}`));
  });

  test('with the content that was rolled back and is now tried again', async () => {
    const shop = await Shop.open(fleet, manual);
    await apply([shop.web('v2')]);
    await shop.reaches('AwaitingApproval');
    await outputOf(shop.run('undo'));
    await shop.has('v1 v1');
    await apply([shop.settings('v3')]);
    await shop.reaches('AwaitingApproval', { revision: 3 });

    const expected = { web: [{ before: 'app:v1', after: 'app:v2' }], settings: [{ before: 'v1', after: 'v3' }] };
    const { history, awaiting } = await shop.rollout('status', { diff: true });
    expect([diffsIn(history.at(-1).changes), diffsIn(awaiting.changes)]).toMatchObject([expected, expected]);
  });
});

describe.concurrent('a wait for health', () => {
  test.each([
    ['under a rollout', true],
    ['with no rollout', false],
  ])('%s fails as superseded when another job applies a good image', async (_, isStaged) => {
    const shop = new Shop(fleet);
    await outputOf(hub.runApply([shop.web('v1'), shop.placing, ...(isStaged ? [shop.staging()] : [])], '--wait'));
    const first = hub.runApply([shop.web('bad-slow')], '--wait=healthy');
    await shop.has('bad-slow', [canary]);

    await outputOf(hub.runApply([shop.web('v3')], '--wait=healthy'));
    expect(await errorOf(first)).toMatch(/superseded/i);
  });

  test('for an override fails as superseded when a later override has the last word', async () => {
    const shop = new Shop(fleet);
    const pinning = (name, value) =>
      overridePolicy(shop.ns, name, [shop.web('')], {
        overriders: { imageOverrider: [{ component: 'Tag', operator: 'replace', value }] },
      });
    await outputOf(hub.runApply([shop.web('v1'), shop.placing], '--wait'));
    const first = hub.runApply([pinning('first', 'bad-slow')], '--wait=healthy');
    await shop.has('bad-slow bad-slow');
    await apply([pinning('second', 'v3')]);
    expect(await errorOf(first)).toMatch(/superseded[^]*OverridePolicy.*second/);
  });

  test("by rollout status does not take a later revision's success for its own", async () => {
    const shop = await crashingAtCanary();
    await outputOf(hub.runApply([shop.web('v3')], '--wait'));
    expect(await errorOf(shop.run('status', '--revision', '2'))).toContain('superseded');
    await outputOf(shop.run('status', '--revision', '3'));
  });

  test("and the template's status take no hand edit for this content's health", async () => {
    const shop = new Shop(fleet);
    const metadata = { name: 'report', namespace: shop.ns };
    const reporting = {
      ...shop.staging(),
      kind: 'ApplyPolicy',
      metadata,
      spec: { resourceSelectors, drift: 'Report' },
    };
    const objects = [shop.web('bad-slow'), shop.placing, reporting];
    await outputOf(hub.runApply(objects, '--wait'));
    for (const cluster of [canary, prod]) await editByHand(cluster, shop.web('mended'));
    await until(async () => {
      const { templates } = await hub.client.status({ namespace: shop.ns });
      expect(templates[0].targets.map(({ health }) => health.status)).toEqual(['Healthy', 'Healthy']);
    });
    expect(await errorOf(hub.runApply(objects, '--wait=healthy'))).toContain('changed by hand');
    expect(await outputOf(shop.kubectlStatus('--watch=false'))).not.toContain('successfully');
  });

  test('does not go by the deadline that an earlier image missed', async () => {
    const shop = new Shop(fleet);
    await outputOf(hub.runApply([shop.web('v1'), shop.placing], '--wait=healthy'));
    await errorOf(hub.runApply([shop.web('bad')], '--wait=healthy'));
    await outputOf(hub.runApply([shop.web('v1')], '--wait=healthy'));
    expect(await shop.tags()).toBe('v1 v1');
  });
});

describe.concurrent('the hub refuses with 409', () => {
  const expectConflict = (asked) => expect(asked).rejects.toMatchObject({ code: 'Conflict' });

  test('to approve a revision other than the one that was reviewed', async () => {
    const shop = await Shop.open(fleet, manual);
    for (const revision of [2, 3]) {
      await apply([shop.web(`v${revision}`)]);
      await shop.reaches('AwaitingApproval', { revision });
    }
    await errorOf(shop.run('approve', '--revision', '2', '--stage', 'prod'));
    await expectConflict(shop.rollout('approve', { revision: 2, stage: 'prod' }));
    await expectProdSpared(shop);

    await outputOf(shop.run('approve', '--revision', '3', '--stage', 'prod'));
    await shop.has('v3 v3');
  });

  test('an approval at the prompt, if a newer revision has come while it was read', async () => {
    const shop = await Shop.open(fleet, manual);
    const prompt = () => startOnTerminal(hub, ['rollout', 'approve', 'web', '-n', shop.ns], null).printed('[y/N]');
    await apply([shop.web('v2')]);
    await shop.reaches('AwaitingApproval');
    const stale = await prompt();
    expect(stale.stdout).toMatch(/- .*app:v1[^]*\+ .*app:v2/);
    await apply([shop.web('v3')]);
    await shop.reaches('AwaitingApproval', { revision: 3 });
    stale.child.stdin.end('y\n');
    expect(await stale.ended).toMatchObject({ code: 1, stdout: expect.stringContaining('is at revision 3') });
    await expectConflict(shop.rollout('approve', { revision: 3, stage: 'prod', clusters: [] }));
    await expectProdSpared(shop);

    const fresh = await prompt();
    fresh.child.stdin.end('y\n');
    await outputOf(fresh.ended);
    await shop.has('v3 v3');
  });

  test("a second person's approval of one stage, which would let the next one go", async () => {
    const shop = await Shop.open(fleet, { ...manual, first: { approval: 'Manual' } });
    await apply([shop.web('v2')]);
    await shop.reaches('AwaitingApproval');
    await outputOf(shop.run('approve', '--revision', '2', '--stage', 'canary'));
    await shop.reaches('AwaitingApproval', { awaiting: { stage: 'prod' } });
    await errorOf(shop.run('approve', '--revision', '2', '--stage', 'canary'));
    await expectConflict(shop.rollout('approve', { revision: 2, stage: 'canary' }));
    await expectProdSpared(shop);

    // A script that names nothing approves what waits now, and is told what that was.
    expect(await outputOf(shop.run('approve'))).toMatch(/revision 2.*prod|prod.*revision 2/i);
    await shop.has('v2 v2');
  });

  test('to undo a revision other than the one that was shown, or one twice', async () => {
    const shop = await Shop.open(fleet);
    for (const tag of ['v2', 'v3']) await outputOf(hub.runApply([shop.web(tag)], '--wait'));
    await errorOf(shop.run('undo', '--revision', '2'));
    await expectConflict(shop.rollout('undo', { revision: 2, state: 'Complete' }));
    await shop.rollout('undo', { revision: 3, state: 'Complete' });
    await expectConflict(shop.rollout('undo', { revision: 3, state: 'Complete' }));
    await shop.has('v2 v2');
    expect(shop.tagsSentToProd).toEqual(['v1', 'v2', 'v3', 'v2']);
  });

  test('to resume a revision other than the one that was shown', async () => {
    const shop = await Shop.open(fleet);
    await outputOf(shop.run('pause'));
    for (const tag of ['v2', 'v3']) await apply([shop.web(tag)]);
    await shop.reaches('Paused', { revision: 3 });
    await errorOf(shop.run('resume', '--revision', '2'));
    await expectConflict(shop.rollout('resume', { revision: 2 }));
    await roundTrip();
    expect(await shop.tags()).toBe('v1 v1');

    await outputOf(shop.run('resume', '--revision', '3'));
    await shop.has('v3 v3');
  });
});

test("one application's failed release is no part of another's under the same policy", async () => {
  const shop = await Shop.open(fleet);
  const release = (object, app) => hub.runApply([object], '--app', `${shop.ns}-${app}`, '--wait=healthy');
  expect(await errorOf(release(shop.web('bad'), 'web'))).toContain('Revision 2 was rolled back');
  await outputOf(release(shop.settings('v2'), 'settings'));
  expect([(await prod.get(shop.settings(''))).data.value, await shop.tags()]).toEqual(['v2', 'v1 v1']);
  expect(await outputOf(shop.run('status'))).toMatch(/revision 3: Complete.*\nIt leaves out .*Deployment/);
  expect(await errorOf(release(shop.web('bad'), 'web'))).toContain('Revision 2 was rolled back');
  await outputOf(release(shop.web('v2'), 'web'));
  expect(shop.tagsSentToProd).toEqual(['v1', 'v2']);
});

test('a namespace-limited token steers no revision that changes objects outside', async () => {
  const shop = new Shop(fleet);
  const [app, outside] = [{ app: shop.ns, to: 'all' }, uniqueName()];
  const { client } = await newToken(hub, 'editor', [shop.ns]);
  const approve = () => client.rollout({ action: 'approve', name: 'web', namespace: shop.ns });
  await apply([shop.settings('v1'), configMap(outside, 'settings', { value: 'hidden' }), shop.staging(manual)], app);
  await shop.reaches('AwaitingApproval');
  await expect(approve()).rejects.toMatchObject({ code: 'Forbidden' });
  const seen = await client.rollout({ action: 'status', name: 'web', namespace: shop.ns, diff: true });
  expect(seen.awaiting.changes.map(({ namespace }) => namespace)).toEqual([shop.ns]);
  expect(JSON.stringify(seen)).not.toContain('hidden');

  await shop.rollout('approve');
  await shop.reaches('Complete');
  await apply([shop.settings('v2')], app);
  await shop.reaches('AwaitingApproval');
  expect((await approve()).approved.changes).toHaveLength(1);
});

// The tests from here on suspend a cluster or trip the brake, which would hold up any other.

test("a hand fix on a suspended canary is not the revision's health", async ({ onTestFinished }) => {
  const shop = await crashingAtCanary({ first: { soakSeconds: 1 } });
  await outputOf(hub.run(['suspend', '--cluster', canary.name]));
  const resume = () => hub.run(['resume', '--cluster', canary.name, '--yes']);
  onTestFinished(resume);
  await editByHand(canary, shop.web('mended'));
  await until(async () =>
    expect((await canary.get(shop.web(''))).status).toMatchObject({
      observedGeneration: 3,
      replicas: 1,
      updatedReplicas: 1,
    }),
  );

  const followed = await shop.run('status', '--timeout=3s');
  expect(followed).toMatchObject({ code: 1, stdout: expect.not.stringContaining('Soaking') });
  expect(await shop.rollout()).toMatchObject({ phase: 'Blocked' });
  await outputOf(resume());
  await shop.has('bad-slow v1');
  await expectProdSpared(shop);
});

test('a hand fix in production stays if the same fix is waiting for that stage', async () => {
  const shop = await Shop.open(fleet, manual);
  await outputOf(hub.run(['suspend', '--cluster', prod.name]));
  await editByHand(prod, shop.web('v2'));
  await apply([shop.web('v2')]);
  await shop.has('v2 v2');
  const { generation } = (await prod.get(shop.web(''))).metadata;

  await outputOf(hub.run(['resume', '--cluster', prod.name, '--yes']));
  await shop.reaches('AwaitingApproval');
  await roundTrip();
  expect(await shop.tags()).toBe('v2 v2');
  await outputOf(shop.run('approve'));
  await shop.reaches('Complete');
  expect((await prod.get(shop.web(''))).metadata.generation).toBe(generation);
});

test('undoing a held prune ends its hold, and trying it again is held again', async () => {
  await hub.client.brakeSettings({ objectsPercent: 1 });
  const shop = await openApplication();
  const kept = [shop.web('v1'), shop.settings('v1')];
  const many = Array.from({ length: 28 }, (_, index) => configMap(shop.ns, `extra-${index}`));
  await outputOf(hub.runApply([...kept, ...many], ...shop.flags, '--wait'));
  const holds = async () => (await hub.client.holds()).holds;
  const pruned = await hub.runApply(kept, ...shop.flags, '--prune', '--wait');
  expect(pruned.code, pruned.stderr).toBe(4);
  const [{ id }] = await holds();

  await outputOf(shop.run('undo'));
  await until(async () => expect(await holds()).toEqual([]));
  await errorOf(hub.run(['holds', 'confirm', id]));
  await outputOf(shop.run('resume'));
  await until(async () => expect(await holds()).toHaveLength(1));
  await roundTrip();
  for (const one of [canary, prod]) expect(await one.list(`/api/v1/namespaces/${shop.ns}/configmaps`)).toHaveLength(29);
});
