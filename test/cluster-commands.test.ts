import { formatTaint, hubKinds, refOf, taintKeys, taintsOf } from '@flotilla/core';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  configMap,
  deployment,
  edited,
  hubForFile,
  members,
  namespace,
  on,
  pathTo,
  policy,
  uniqueName,
  withMetadata,
} from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';

// No controller or kubelet runs on these clusters: every status is simulated, by writing it.
const [first, second, spare] = members;
const hub = await hubForFile({ members: [first, second] });

const run = (line) => hub.run(line.split(' '));
const clusterOf = (name) => hub.client.get(hubKinds.cluster, { name });
const taintsOn = async (name) => taintsOf(await clusterOf(name)).map(formatTaint);
const replicasOn = async (member, object) => (await member.get(object))?.spec.replicas;

function untaintAtEnd(name) {
  onTestFinished(async () => {
    await hub.client.mergePatch(hubKinds.cluster, { name }, { spec: { taints: null } });
  });
}

describe('label', () => {
  test('moves what selects the cluster', async () => {
    const app = uniqueName();
    const object = configMap(app, 'settings');
    expect(await outputOf(run('label cluster member1 member2 env=prod'))).toBe(
      'cluster.cluster.karmada.io/member1 labeled\ncluster.cluster.karmada.io/member2 labeled\n',
    );
    await hub.deploy([object], { app, to: 'env=prod' });
    expect(await errorOf(run('label cluster/member2 env=test'))).toContain('--overwrite');
    expect(await outputOf(run('label cluster member2 env- --plan'))).toMatch(/member2[^]*ConfigMap\/.*\/settings/);
    expect((await clusterOf('member2')).metadata.labels.env).toBe('prod');
    const changed = JSON.parse(
      await outputOf(run('label clusters -l name=member2 env=test --overwrite --yes -o json')),
    );
    expect(changed.metadata.labels).toEqual({ name: 'member2', env: 'test' });
    await expect.poll(() => second.get(object)).toBeUndefined();
    expect(await outputOf(run('label member1 --list'))).toBe('name=member1\nenv=prod\n');
  });

  test('changes nothing else of a template, and nothing at all if a name is unknown', async () => {
    const app = uniqueName();
    const web = withMetadata(deployment(app, 'web'), { labels: { old: 'x' } });
    await hub.deploy([web], { app, to: 'name=member1' });
    expect(await errorOf(run(`label deploy web nope -n ${app} lost=1`))).toContain('nope not found');
    await outputOf(run(`label deploy/web -n ${app} tier=front old-`));
    const { objects } = await hub.deploy([withMetadata(web, { labels: { tier: 'front' } })], { app });
    expect(objects).toMatchObject([{ outcome: 'unchanged' }]);
    expect((await first.get(web)).metadata.labels).toMatchObject({ tier: 'front' });
  });
});

describe('taint', () => {
  test('loses nothing to a concurrent edit', async () => {
    untaintAtEnd('member2');
    let edits = 0;
    const commands = Promise.all(
      ['taint cluster member2 a=1:NoSchedule', 'taint member2 b:NoSchedule', 'cordon member2'].map((line) =>
        outputOf(run(line)),
      ),
    );
    const rival = () =>
      hub.client.mergePatch(hubKinds.cluster, { name: 'member2' }, { metadata: { labels: { [`n${++edits}`]: '' } } });
    const ended = commands.then(() => true);
    await expect
      .poll(() => rival().then(() => Promise.race([ended, Promise.resolve(false)])), { interval: 10 })
      .toBe(true);
    expect((await taintsOn('member2')).sort()).toEqual([
      'a=1:NoSchedule',
      'b:NoSchedule',
      `${taintKeys.cordoned}:NoSchedule`,
    ]);
    expect(Object.keys((await clusterOf('member2')).metadata.labels).filter((key) => /^n\d/.test(key))).toHaveLength(
      edits,
    );
    expect(await outputOf(run('taint cluster/member2 a- b:NoSchedule-'))).toContain('member2 untainted');
    expect(await outputOf(run('get clusters'))).toMatch(/^member2 .* cluster.karmada.io\/unschedulable:NoSchedule /m);
  });

  test('a NoExecute taint gets its time on any write, and keeps it', async () => {
    untaintAtEnd('member2');
    const spec = { taints: [{ key: 'broken', effect: 'NoExecute' }] };
    await outputOf(kubectl(hub, ['patch', 'cluster', 'member2', '--type=merge', '-p', JSON.stringify({ spec })]));
    const { apiVersion, kind, metadata, spec: stored } = await clusterOf('member2');
    expect(Date.now() - Date.parse(stored.taints[0].timeAdded)).toBeLessThan(60_000);
    const written = { apiVersion, kind, metadata: { name: 'member2', labels: metadata.labels }, spec };
    expect((await hub.client.apply([written])).objects).toMatchObject([{ outcome: 'unchanged' }]);
    const twice = { ...written, spec: { taints: [...spec.taints, ...spec.taints] } };
    await expect(hub.client.apply([twice])).rejects.toThrow('spec.taints: must not have two');
  });
});

test('a cordoned cluster gets updates and nothing new, until it is uncordoned', async () => {
  untaintAtEnd('member2');
  const app = uniqueName();
  await hub.deploy([configMap(app, 'old')], { app, to: 'all' });
  expect(await outputOf(run('cordon member2'))).toBe('cluster.cluster.karmada.io/member2 cordoned\n');
  const [updated, added] = [configMap(app, 'old', { key: 'next' }), configMap(app, 'new')];
  await hub.deploy([updated, added], { app });
  expect(await second.get(updated)).toMatchObject(updated);
  expect(await hub.statesOf(added)).toEqual({ member1: 'Applied' });
  await outputOf(run('uncordon member2'));
  await expect.poll(() => second.get(added)).toMatchObject(added);
});

describe('drain', () => {
  const evenly = { replicaScheduling: { replicaSchedulingType: 'Divided', replicaDivisionPreference: 'Weighted' } };

  async function becomeHealthy(member, object, replicas) {
    await expect.poll(() => replicasOn(member, object)).toBe(replicas);
    const counts = { replicas, updatedReplicas: replicas, readyReplicas: replicas, availableReplicas: replicas };
    const observedGeneration = (await member.get(object)).metadata.generation;
    await member.patch(`${pathTo(object)}/status`, { status: { observedGeneration, ...counts } });
  }

  test('moves divided replicas, healthy first, and rebalance brings them back', async () => {
    untaintAtEnd('member2');
    const ns = uniqueName();
    const [web, copied] = [deployment(ns, 'web', { replicas: 4 }), deployment(ns, 'copied', { replicas: 1 })];
    await hub.deploy([web, copied, policy(ns, 'web', [web], { placement: evenly }), policy(ns, 'copied', [copied])]);
    onTestFinished(() => hub.remove([web]));
    await Promise.all([first, second].map((member) => becomeHealthy(member, web, 2)));

    const { templates } = JSON.parse(await outputOf(run('drain member2 --plan -o json')));
    expect(templates).toMatchObject([{ name: 'web', moves: [{ after: 4 }, { change: 'removed' }] }]);
    expect(await taintsOn('member2')).toEqual([]);

    const early = await run('drain member2 --timeout 500ms');
    expect(early.stdout).toContain(`Deployment/${ns}/web moves: member1 2 -> 4, member2 2 -> 0`);
    expect(early).toMatchObject({ code: 1, stderr: expect.stringMatching(/Timed out[^]*web on member2/) });
    expect(await replicasOn(second, web)).toBe(2);

    const draining = run('drain member2 -o json');
    await becomeHealthy(first, web, 4);
    expect(JSON.parse(await outputOf(draining)).staying).toContainEqual(expect.objectContaining(refOf(copied)));
    expect([await replicasOn(second, web), await replicasOn(second, copied)]).toEqual([undefined, 1]);

    await outputOf(run('uncordon member2'));
    await hub.settled([web]);
    expect(await taintsOn('member2')).toEqual([]);
    expect(await hub.statesOf(web)).toEqual({ member1: 'Applied' });
    expect(await outputOf(run(`rebalance propagationpolicy/web -n ${ns}`))).toContain(
      `Deployment/${ns}/web: member1 4 -> 2, member2 0 -> 2`,
    );
    await becomeHealthy(second, web, 2);
    await expect.poll(() => replicasOn(first, web)).toBe(2);
    expect((await hub.client.rebalance({ objects: [refOf(web)] })).moves).toEqual([]);
  });

  test('fails for what has nowhere to go, and leaves that running', async () => {
    untaintAtEnd('member2');
    const ns = uniqueName();
    const web = deployment(ns, 'web', { replicas: 2 });
    await hub.deploy([web, policy(ns, 'web', [web], { placement: { ...on('member2').placement, ...evenly } })]);
    expect(await errorOf(run('drain member2'))).toMatch(new RegExp(`Deployment/${ns}/web has nowhere to go: .`));
    expect(await replicasOn(second, web)).toBe(2);
  });

  test('takes a selector, and closes every cluster that it selects', async () => {
    ['member1', 'member2'].forEach(untaintAtEnd);
    const { items } = JSON.parse(
      (await hub.run(['drain', '-l', 'name in (member1,member2)', '--no-wait', '-o', 'json'])).stdout,
    );
    expect(items).toMatchObject([{ name: 'member1' }, { name: 'member2' }]);
    for (const { name } of items) expect(await taintsOn(name)).toContain(`${taintKeys.draining}:NoSchedule`);
  });

  test('rebalance wants to be told what', async () => {
    expect(await errorOf(run('rebalance'))).toContain('--all');
    await expect(hub.client.rebalance({ app: 'nope' })).rejects.toThrow('nope');
    await expect(hub.client.rebalance({ objects: [refOf(deployment('no', 'such'))] })).rejects.toThrow('such');
  });
});

test('a template that retains replicas sets them at creation only', async () => {
  const app = uniqueName();
  const labels = { 'resourcetemplate.karmada.io/retain-replicas': 'true' };
  const web = withMetadata(deployment(app, 'web', { replicas: 2 }), { labels });
  await hub.deploy([web], { app, to: 'name=member1' });
  expect(await replicasOn(first, web)).toBe(2);
  await first.patch(web, { spec: { replicas: 7 } });
  const next = edited(web, ({ spec }) => Object.assign(spec, { replicas: 3, minReadySeconds: 1 }));
  await hub.deploy([next], { app });
  expect((await first.get(web)).spec).toMatchObject({ replicas: 7, minReadySeconds: 1 });
  await hub.deploy([withMetadata(next, { labels: {} })], { app });
  expect(await replicasOn(first, web)).toBe(3);
});

describe('join --replace', () => {
  const join = (name, { kubeconfig }, flag) => hub.run(['join', name, '--cluster-kubeconfig', kubeconfig, ...flag]);

  test('is refused for an unknown name or a cluster with another name, and is suggested for a taken one', async () => {
    const check = (name, clusterUid, replace) => hub.client.checkJoin({ name, clusterUid, replace });
    const taken = (await first.get(namespace('kube-system'))).metadata.uid;
    await expect(check('nope', 'new', true)).rejects.toThrow('no cluster named nope to replace');
    await expect(check('member2', taken, true)).rejects.toThrow('already joined as member1');
    await expect(check('member2', 'new', false)).rejects.toThrow('--replace');
  });

  test("fills a rebuilt cluster under the same Work IDs, and spares the old one and a stranger's objects", async () => {
    const app = uniqueName();
    const [kept, clashing] = [configMap(app, 'kept'), configMap(app, 'clashing')];
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'task', image: 'busybox' }] } };
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'task', namespace: app } };
    await hub.deploy([kept, clashing, { ...job, spec: { template, ttlSecondsAfterFinished: 5 } }], { app, to: 'all' });
    const theirs = configMap(app, 'clashing', { key: 'theirs' });
    await spare.create(namespace(app));
    await spare.create(theirs);
    await hub.client.scale('member2', { workers: 3 });
    const [before, workId] = [await clusterOf('member2'), await hub.workIdOf(kept, 'member2')];

    await outputOf(join('member2', spare, ['--replace', '--cordoned']));
    await hub.settled([kept, job]);
    expect([await spare.get(kept), await spare.get(job)]).toMatchObject([kept, job]);
    await expect.poll(() => hub.statesOf(clashing)).toEqual({ member1: 'Applied', member2: 'Failed' });
    expect(await hub.workIdOf(kept, 'member2')).toBe(workId);
    expect(await clusterOf('member2')).toMatchObject({
      metadata: { labels: before.metadata.labels },
      spec: { taints: [{ key: taintKeys.cordoned }] },
      status: { apiEndpoint: spare.server, workers: 3 },
    });

    await hub.remove([kept, clashing]);
    expect([await spare.get(kept), await spare.get(theirs)]).toMatchObject([undefined, theirs]);
    expect(await second.get(kept)).toMatchObject(kept);
  });
});
