import { kindDefinedBy } from '@flotilla/core';
import { expect, test } from 'vitest';
import { forSeeds } from '../dividing/random.fixture.ts';
import { sum, webster } from '../dividing/webster.ts';
import { targetsOf } from '../placement/request.fixture.ts';
import { World } from '../world.fixture.ts';
import { podSpecOf } from './pod-spec.ts';
import { workloadOf } from './workload.ts';

const object = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: 'web', namespace: 'shop' }, spec });
const replicasOf = (template, world = new World()) => workloadOf(world.draft, template)?.replicas;
const pods = { containers: [{ name: 'app' }] };

test.each([
  ['apps/v1', 'Deployment', {}, 1],
  ['apps/v1', 'StatefulSet', { replicas: 0 }, 0],
  ['apps/v1', 'ReplicaSet', { replicas: 4 }, 4],
  ['apps/v1', 'Deployment', { replicas: '4' }, undefined],
  ['apps/v1', 'Deployment', { replicas: -1 }, undefined],
  ['apps/v1', 'DaemonSet', {}, undefined],
  ['example.com/v1', 'Deployment', { replicas: 4 }, undefined],
  ['batch/v1', 'Job', { completions: 5 }, 1],
  ['batch/v1', 'Job', { parallelism: 6, completions: 2 }, 2],
])('%s %s with %j has %s replicas', (apiVersion, kind, spec, replicas) => {
  expect(replicasOf(object(apiVersion, kind, spec))).toBe(replicas);
});

test("a Job's counts keep their sums, and each of its clusters has work", () => {
  forSeeds(300, ({ int }) => {
    const job = object('batch/v1', 'Job', { parallelism: int(1, 20), completions: int(1, 40) });
    const { replicas, withShare } = workloadOf(new World().draft, job);
    const recipients = ['a', 'b', 'c'].map((name) => ({ name, tieBreaker: 0 }));
    const targets = webster(replicas, recipients, () => int(1, 9))
      .map((share) => ({ cluster: share.recipient.name, replicas: share.replicas }))
      .filter((target) => target.replicas > 0);
    const specs = targets.map(({ cluster }) => withShare(job, targets, cluster).spec);
    for (const field of ['parallelism', 'completions']) expect(sum(specs, (spec) => spec[field])).toBe(job.spec[field]);
    expect(specs.map((spec) => Math.min(spec.parallelism, spec.completions))).toEqual(
      targets.map((each) => each.replicas),
    );
  });
});

const scaledAt = (name, specReplicasPath, schema) => ({
  name,
  served: true,
  schema,
  subresources: { scale: { specReplicasPath } },
});
const crd = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'pools.example.com' },
  spec: {
    group: 'example.com',
    names: { kind: 'Pool', plural: 'pools' },
    versions: [
      scaledAt('v1', '.spec.size', {
        openAPIV3Schema: { properties: { spec: { properties: { size: { default: 2 } } } } },
      }),
      scaledAt('v2', '.spec.workers.count'),
      { name: 'v3', served: true },
    ],
  },
};

test.each([
  ['on the hub', (world) => world.store(crd)],
  ['on a member', (world) => world.draft.put('discoveries', { hash: 'h', kinds: [kindDefinedBy(crd)] })],
])('a custom resource is counted at the path of its version, given a CRD %s', (_, define) => {
  const world = new World();
  const pool = (version, spec) => object(`example.com/${version}`, 'Pool', spec);
  define(world);
  expect(replicasOf(pool('v1', { size: 5 }), world)).toBe(5);
  expect(replicasOf(pool('v1', {}), world)).toBe(2);
  expect(replicasOf(pool('v2', {}), world)).toBeUndefined();
  expect(replicasOf(pool('v3', { size: 5 }), world)).toBeUndefined();

  const template = pool('v2', { workers: { count: 7, id: 2n ** 60n, note: null } });
  const { withShare } = workloadOf(world.draft, template);
  expect(withShare(template, targetsOf({ a: 3, b: 4 }), 'b').spec).toEqual({
    workers: { count: 4, id: 2n ** 60n, note: null },
  });
  expect(withShare(template, targetsOf({ a: 'whole' }), 'a')).toBe(template);
  expect(template.spec.workers.count).toBe(7);
});

test.each([
  ['v1', 'Pod', pods, pods],
  ['apps/v1', 'DaemonSet', { template: { spec: pods } }, pods],
  ['batch/v1', 'CronJob', { jobTemplate: { spec: { template: { spec: pods } } } }, pods],
  ['example.com/v1', 'Rollout', { template: { spec: pods } }, pods],
  ['example.com/v1', 'Machine', { template: { spec: { disks: [] } } }, undefined],
])('the pod spec of a %s %s', (apiVersion, kind, spec, expected) => {
  expect(podSpecOf(object(apiVersion, kind, spec))).toBe(expected);
});
