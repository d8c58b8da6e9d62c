import { taintKeys } from '@flotilla/core';
import { expect, test } from 'vitest';
import { deployment, on, placing, policy, World } from '../world.fixture.ts';
import { divided, drain, evict, inTurn, rebalance, web } from './failover.fixture.ts';

const all = ['a', 'b', 'c'];
const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace: 'shop' } };
const mounting = (replicas = 2) =>
  deployment({ replicas, volumes: [{ name: 'd', persistentVolumeClaim: { claimName: 'data' } }] });

test('preserveResourcesOnDeletion covers a dependency that is deleted with its workload', () => {
  const world = new World()
    .store(mounting())
    .store(claim)
    .store(placing(on('a'), { propagateDeps: true, preserveResourcesOnDeletion: true }))
    .report('Healthy', 'a');
  world.remove(mounting()).remove(claim);
  expect(world.work('a', web).tombstone.keep).toBeDefined();
  expect(world.work('a', claim).tombstone.keep).toBeDefined();
});

test("failover keeps a policy's other objects while its workload waits for the replacement", () => {
  const both = placing(divided, { failover: { cluster: {} } });
  both.spec.resourceSelectors.push({ apiVersion: 'v1', kind: 'PersistentVolumeClaim' });
  const world = new World()
    .store(mounting(6))
    .store(claim)
    .store(both)
    .report('Healthy', ...all)
    .taint('a', evict);
  expect(world.objectsOn('a')).toEqual(['Deployment/web', 'PersistentVolumeClaim/data']);
});

test('a relabelled cluster keeps a preserved copy, whether or not the replicas change too', () => {
  const prod = { clusterAffinity: { labelSelector: { matchLabels: { env: 'prod' } } } };
  const start = () =>
    new World()
      .store(web)
      .store(placing(prod, { preserveResourcesOnDeletion: true }))
      .report('Healthy', ...all);
  expect(start().join('a', { env: 'old' }).work('a', web).tombstone.keep).toBeDefined();
  expect(
    start()
      .join('a', { env: 'old' })
      .store(deployment({ replicas: 7 }))
      .work('a', web).tombstone.keep,
  ).toBeDefined();
});

test('a relabelled cluster keeps a preserved copy while some other cluster is down', () => {
  const prod = { clusterAffinity: { labelSelector: { matchLabels: { env: 'prod' } } } };
  const world = new World()
    .join('c', { env: 'prod' })
    .store(web)
    .store(placing(prod, { preserveResourcesOnDeletion: true, failover: { cluster: {} } }))
    .report('Healthy', ...all)
    .setReady('False', 'c')
    .pass(600);
  expect(world.join('a', { env: 'old' }).work('a', web).tombstone).toMatchObject({ keep: expect.any(String) });
});

const failedOver = () =>
  new World()
    .store(web)
    .store(placing(inTurn, { failover: { cluster: {} } }))
    .report('Healthy', 'a')
    .taint('a', evict)
    .report('Healthy', 'b')
    .report('Healthy', 'a')
    .taint('a');

test('a rebalance keeps the only copy until the new one is healthy', () => {
  const world = failedOver();
  expect(world.clusters()).toEqual(['b']);
  expect(rebalance(world).clusters()).toEqual(['a', 'b']);
});

test('a rebalance towards a suspended cluster leaves a copy somewhere', () => {
  const world = failedOver();
  world.draft.put('suspensions', { scope: 'cluster', name: 'a', since: 0 });
  world.schedule();
  expect(rebalance(world).clusters()).not.toEqual([]);
});

test('failover under Directly towards a suspended cluster leaves a copy somewhere', () => {
  const world = new World()
    .store(web)
    .store(placing(inTurn, { failover: { cluster: { purgeMode: 'Directly' } } }))
    .report('Healthy', 'a');
  world.draft.put('suspensions', { scope: 'cluster', name: 'b', since: 0 });
  expect(world.taint('a', evict).report('Healthy', 'a').pass(3600).clusters()).not.toEqual([]);
});

test('a cluster that joins and cannot take its share does not shrink the others', () => {
  const annotations = { 'flotilla.dev/variables': 'true' };
  const override = {
    apiVersion: 'policy.karmada.io/v1alpha1',
    kind: 'OverridePolicy',
    metadata: { name: 'env', namespace: 'shop', annotations },
    spec: {
      overrideRules: [
        { overriders: { labelsOverrider: [{ operator: 'add', value: { env: '${cluster.labels.env}' } }] } },
      ],
    },
  };
  const world = new World()
    .store(deployment({ replicas: 12 }))
    .store(override)
    .store(placing(divided))
    .report('Healthy', ...all);
  expect(world.join('d').replicas()).toEqual({ a: 4, b: 4, c: 4 });
});

test('a drain does not run a finished Job again', () => {
  const job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'migrate', namespace: 'shop' },
    spec: { template: web.spec.template },
  };
  const world = new World()
    .store(job)
    .store(policy('jobs', { selector: { apiVersion: 'batch/v1', kind: 'Job' } }, { placement: divided }))
    .report('Healthy', ...all);
  const before = world.clusters(job);
  expect(
    world
      .taint(before[0], ...drain)
      .clusters(job)
      .filter((name) => !before.includes(name)),
  ).toEqual([]);
});

test('scaling down does not delete a volume claim without the brake', () => {
  const world = new World()
    .store(mounting(2))
    .store(claim)
    .store(placing({ ...on('a', 'b'), ...divided }, { propagateDeps: true }))
    .report('Healthy', ...all);
  expect(
    world
      .store(mounting(1))
      .report('Healthy', ...all)
      .report('Healthy', ...all)
      .clusters(claim),
  ).toEqual(['a', 'b']);
});

test('a drain does not choose a cluster that is down', () => {
  const world = new World()
    .store(deployment({ replicas: 1 }))
    .store(placing(divided))
    .report('Healthy', ...all);
  const [home] = world.clusters();
  const moves = all
    .filter((name) => name !== home)
    .map((down) =>
      new World()
        .store(deployment({ replicas: 1 }))
        .store(placing(divided))
        .report('Healthy', ...all)
        .setReady('False', down)
        .pass(3600)
        .taint(home, ...drain)
        .clusters()
        .includes(down),
    );
  expect(moves).toEqual([false, false]);
});

test('each toleration time counts for its own taint', () => {
  const clusterTolerations = [
    { key: taintKeys.notReady, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 10 },
    { key: taintKeys.unreachable, operator: 'Exists', effect: 'NoExecute' },
  ];
  const world = new World()
    .store(web)
    .store(placing({ ...inTurn, clusterTolerations }))
    .report('Healthy', 'a');
  expect(world.setReady('Unknown', 'a').pass(60).clusters()).toEqual(['a']);
});

const apart = { workloadAffinity: { antiAffinity: { groupByLabelKey: 'g' } } };
const grouped = (amount) =>
  Array.from({ length: amount }, (_, n) => deployment({ name: `w${n}`, replicas: 1, labels: { g: 'x' } }));

test('a round ends when anti-affinity peers that share clusters are all unhealthy', () => {
  const world = new World().store(placing({ ...on('a', 'b'), ...divided }));
  for (const one of grouped(6)) world.store(one);
  const failover = { application: { decisionConditions: { tolerationSeconds: 60 } } };
  world.report('Healthy', ...all).store(placing({ ...on('a', 'b'), ...divided, ...apart }, { failover }));
  expect(
    world
      .report('Progressing', ...all)
      .pass(61)
      .clusters(),
  ).toEqual(['a', 'b']);
});

test('a restart changes nothing once a purged copy is gone', () => {
  const failover = {
    cluster: {},
    application: { decisionConditions: { tolerationSeconds: 60 }, purgeMode: 'Directly' },
  };
  const world = new World().store(web).store(placing(divided, { failover }));
  world.report('Progressing', 'a', 'b').pass(61).setReady('False', 'c').pass(400).report('Progressing', 'a');
  expect(world.report('Progressing', 'b').clusters()).toContain('a');
});

test('a divided workload that fits no cluster can still be scaled to zero', () => {
  const world = new World()
    .store(web)
    .store(placing({ ...on('a'), ...divided }))
    .report('Healthy', 'a');
  world.store(placing({ ...on('typo'), ...divided })).schedule();
  expect(world.store(deployment({ replicas: 0 })).replicas()).toEqual({ a: 0 });
});

test('a duplicate goes back without a restart', () => {
  const clusterAffinities = [
    { affinityName: 'p', clusterNames: ['a'] },
    { affinityName: 'q', clusterNames: ['a', 'b'] },
  ];
  const failover = { application: { decisionConditions: { tolerationSeconds: 60 } } };
  const world = new World().store(web).store(placing({ clusterAffinities }, { failover }));
  expect(world.report('Progressing', 'a').pass(61).report('Healthy', 'b').report('Healthy', 'a').clusters()).toEqual([
    'a',
    'b',
  ]);
});

test('a finished Job is not divided again when a cluster joins', () => {
  const job = { ...web, apiVersion: 'batch/v1', kind: 'Job', spec: { parallelism: 6, template: web.spec.template } };
  const world = new World()
    .store(job)
    .store(policy('jobs', { selector: { apiVersion: 'batch/v1', kind: 'Job' } }, { placement: divided }));
  expect(
    world
      .report('Healthy', ...all)
      .join('d')
      .clusters(job),
  ).toEqual(all);
});
