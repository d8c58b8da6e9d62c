import { stringifyJson } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { hubForFile, members, overridePolicy, proxyForFile, startFlotilla, workloadsForFile } from './harness/index.ts';
import { errorOf, kubectl, outputOf, startOnTerminal } from './harness/programs.ts';
import { env, manual, Shop, until } from './harness/shop.ts';

// These clusters run the real workload controllers. Their kubelets are simulated.

const [canary, prod, late] = members;
const kubelets = await workloadsForFile(members);
const proxy = await proxyForFile(prod);
const hub = await hubForFile({ flags: ['--no-agents'] });
await Promise.all([hub.join(canary, { env: 'staging' }), hub.join(proxy, { env: 'prod' })]);
const [canaryAgent] = await Promise.all([
  hub.startAgent('--cluster', canary.name),
  hub.startAgent('--cluster', prod.name, '--cluster', late.name),
]);
await hub.ready();

const fleet = { hub, canary, prod, proxy, kubelets };

describe.concurrent('a rollout', () => {
  test('stops a bad image at the canary and rolls it back, with no write to a later stage', async () => {
    const shop = await Shop.open(fleet);
    const { ns, writesToProd } = shop;
    expect(writesToProd).toBeGreaterThan(0);
    const bad = [shop.web('bad'), shop.settings('v2')];

    expect(await errorOf(hub.runApply(bad, '--wait'))).toMatch(/Revision 2 was rolled back to 1: .*web on member1/);
    expect(await shop.tags()).toBe('v1 v1');
    expect((await canary.get(shop.settings(''))).data.value).toBe('v1');
    const { generation } = (await canary.get(shop.web(''))).metadata;
    expect(generation).toBe(3);

    const [again, status, followed, listed, byKubectl] = await Promise.all([
      errorOf(hub.runApply(bad, '--wait')),
      outputOf(hub.run(['status', '-n', ns])),
      errorOf(shop.run('status')),
      outputOf(hub.run(['get', 'rolloutpolicies', '-n', ns])),
      shop.kubectlStatus('--timeout=20s'),
    ]);
    expect(again).toContain('Revision 2 was rolled back');
    expect(status).toMatch(/^Unfinished rollout .*rolled back to 1: .*\n +The template and the members differ/);
    expect(followed).toContain(`flotilla rollout resume web -n ${ns}`);
    expect(listed).toMatch(/^web +canary,prod +2 +RolledBack/m);
    expect(byKubectl).toMatchObject({ code: 1, stderr: expect.stringContaining('progress deadline') });
    expect((await canary.get(shop.web(''))).metadata.generation).toBe(generation);
    expect(shop.writesToProd).toBe(writesToProd);

    await outputOf(hub.runApply([shop.web('v3')], '--wait'));
    expect(await shop.tags()).toBe('v3 v3');
    expect((await shop.rollout()).phase).toBe('Complete');
    expect((await shop.kubectlStatus('--timeout=20s')).code).toBe(0);
  });

  test('waits at an approval with its own exit code, and repairs drift to what was released', async () => {
    const shop = await Shop.open(fleet, manual);
    const applied = await hub.runApply([shop.web('v2')], '--wait');
    expect(applied).toMatchObject({ code: 3, stderr: expect.stringContaining(`rollout approve web -n ${shop.ns}`) });

    await prod.patch(shop.web(''), shop.web('by-hand'));
    await shop.has('v2 v1');
    const [followed, once, byKubectl] = await Promise.all([
      hub.run(['rollout', 'status', '--watch', 'rolloutpolicy/web', '-n', shop.ns, '-o', 'json']),
      outputOf(shop.run('status', '--watch=false')),
      outputOf(shop.kubectlStatus('--watch=false')),
    ]);
    expect([followed.code, JSON.parse(followed.stdout).phase]).toEqual([3, 'AwaitingApproval']);
    expect(once).toMatch(/canary +Done +member1 +2 +Healthy\nprod +Waiting, needs approval +member2 +1 +Waiting/);
    expect(byKubectl).not.toContain('successfully');

    shop.freeze(prod);
    await outputOf(shop.run('approve'));
    const live = startOnTerminal(hub, ['rollout', 'status', 'web', '-n', shop.ns]);
    await live.printed('Progressing');
    shop.thaw(prod);
    expect(await outputOf(live.ended)).toContain('F\x1b[JRolloutPolicy');
    expect(await shop.tags()).toBe('v2 v2');

    expect(await outputOf(shop.run('undo', '--to-revision', '1'))).toContain('rolled back to 1');
    await shop.has('v1 v1');
    expect(await outputOf(shop.run('history'))).toMatch(/^1 +Complete \(last good\).*\n2 +RolledBack .*by hand$/m);
  });

  test('moves a Deployment, its ConfigMap and an override as one revision, also from kubectl', async () => {
    const shop = await Shop.open(fleet, { ...manual, settleSeconds: 3 });
    const version = (value) => {
      const overriders = { labelsOverrider: [{ operator: 'add', value: { value } }] };
      return [shop.web(value), shop.settings(value), overridePolicy(shop.ns, 'mark', [shop.web('')], { overriders })];
    };
    const partsOn = async (cluster) => [
      await shop.tags([cluster]),
      (await cluster.get(shop.settings(''))).data.value,
      (await cluster.get(shop.web(''))).metadata.labels.value,
    ];

    expect(await outputOf(hub.runApply(version('v2')))).toContain(`RolloutPolicy/${shop.ns}/web stages this change`);
    await shop.reaches('AwaitingApproval');
    expect([await partsOn(canary), await partsOn(prod)]).toEqual([
      ['v2', 'v2', 'v2'],
      ['v1', 'v1', undefined],
    ]);

    const stdin = version('v3')
      .map((one) => stringifyJson(one))
      .join('\n');
    await outputOf(kubectl(hub, ['replace', '--validate=false', '-f', '-'], { stdin }));
    await shop.reaches('AwaitingApproval');
    expect([await partsOn(canary), await partsOn(prod)]).toEqual([
      ['v3', 'v3', 'v3'],
      ['v1', 'v1', undefined],
    ]);

    // The wait must not go by the approval that the policy needed a moment ago.
    await outputOf(hub.runApply([shop.staging()], '--wait'));
    expect(await partsOn(prod)).toEqual(['v3', 'v3', 'v3']);
    expect((await shop.rollout()).history.map(({ state }) => state)).toEqual(['Complete', 'Superseded', 'Complete']);
    expect((await prod.get(shop.web(''))).metadata.generation).toBe(2);

    await outputOf(hub.run(['delete', 'overridepolicy/mark', '-n', shop.ns, '--wait']));
    expect(await partsOn(prod)).toEqual(['v3', 'v3', undefined]);
  });

  test('stages a removal, and keeps the object when the release misses its deadline', async () => {
    const shop = await Shop.open(fleet, { progressDeadlineSeconds: 1.5 });
    const { writesToProd } = shop;
    const app = { app: shop.ns };
    await hub.client.apply([shop.web('v1'), shop.settings('v1')], app);
    const { uid } = (await canary.get(shop.settings(''))).metadata;
    shop.freeze(canary);

    const pruned = hub.runApply([shop.web('v2')], '--app', shop.ns, '--prune', '--wait');
    expect(await errorOf(pruned)).toContain('not healthy within 1.5 s');
    expect((await canary.get(shop.settings(''))).metadata.uid).toBe(uid);
    expect([await shop.tags(), shop.writesToProd]).toEqual(['v1 v1', writesToProd]);

    await hub.client.apply([shop.staging({ second: { soakSeconds: 1 } }), shop.web('v1'), shop.settings('v1')]);
    shop.thaw(canary);
    await outputOf(hub.run(['delete', 'configmap/settings', '-n', shop.ns, '--wait']));
    expect((await hub.api.get(shop.staging())).status.phase).toBe('Complete');
    expect(await prod.get(shop.settings(''))).toBeUndefined();
  });

  test('has a status that is not stored, and warns of a stage that fits no cluster', async () => {
    const shop = await Shop.open(fleet);
    const read = await hub.api.get(shop.staging());
    expect(read.status).toMatchObject({ revision: 1, phase: 'Complete' });
    expect((await hub.api.must('PUT', read, read)).metadata.generation).toBe(read.metadata.generation);

    const { warnings } = await hub.client.apply([shop.staging({ first: { targetCluster: env('stagign') } })]);
    expect(warnings).toEqual([expect.stringContaining('has a stage canary that fits no cluster')]);
    expect(await errorOf(hub.run(['rollout', 'pause', 'wbe', '-n', shop.ns]))).toContain('no rollout policy named wbe');
  });
});

test('a stage that is healthy at v1, with its agent stopped, does not let v2 through', async () => {
  const shop = await Shop.open(fleet);
  const { writesToProd } = shop;
  await canaryAgent.stop();
  expect(await errorOf(hub.runApply([shop.web('v2')], '--wait', '--timeout', '1s'))).toContain('Stage canary');
  expect(await shop.tags()).toBe('v1 v1');

  shop.freeze(canary);
  await hub.startAgent('--cluster', canary.name);
  await shop.has('v2 v1');
  await until(async () => expect((await hub.statesOf(shop.web('')))[canary.name]).toBe('Applied'));
  expect(shop.tagsSentToProd).toEqual(['v1']);
  expect([(await shop.rollout()).phase, shop.writesToProd]).toEqual(['Progressing', writesToProd]);
  shop.thaw(canary);
  await shop.has('v2 v2');
});

test('a cluster that joins midway gets the last good revision, and kill -9 loses nothing', async () => {
  const shop = await Shop.open(fleet);
  shop.freeze(canary);
  await hub.client.apply([shop.web('v2')]);
  const follower = startFlotilla(['rollout', 'status', 'web', '-n', shop.ns, '--kubeconfig', hub.kubeconfig]);
  await hub.join(late, { env: 'prod' });
  await shop.has('v2 v1 v1', members);
  await follower.printed('member3 is Waiting at revision 1');

  const { writesToProd } = shop;
  await hub.process.stop('SIGKILL');
  await hub.restart();
  await hub.ready();
  expect(await shop.rollout()).toMatchObject({ revision: 2, phase: 'Progressing', lastGood: 1 });
  expect([await shop.tags(members), shop.writesToProd]).toEqual(['v2 v1 v1', writesToProd]);

  shop.thaw(canary);
  expect(await outputOf(follower.ended)).toContain('Revision 2 is on every cluster');
  expect(await shop.tags(members)).toBe('v2 v2 v2');
});
