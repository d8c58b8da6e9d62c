import { expect, test } from 'vitest';
import { deployment, on, placing, policy, template } from '../world.fixture.ts';
import { env, everywhere, Rolling, selectors, settings, staging, web } from './rolling.fixture.ts';

const uses = (image, name) => web(image, { volumes: [{ name: 'v', configMap: { name } }] });
const withDeps = () =>
  new Rolling()
    .store(placing({}, { propagateDeps: true }))
    .store(uses('v1', 'cfg-1'))
    .store(template('cfg-1'))
    .well('a', 'b', 'c')
    .store(staging())
    .pass(1);

test('a pruned dependency stays on later stages', () => {
  const world = withDeps();
  expect(world.clusters(template('cfg-1'))).toEqual(['a', 'b', 'c']);
  world.store(uses('bad', 'cfg-2')).store(template('cfg-2')).remove(template('cfg-1'), { by: 'prune' });
  expect(world.images()).toBe('v1 v1 bad');
  expect(world.clusters(template('cfg-1'))).toEqual(expect.arrayContaining(['a', 'b']));
  world.report('Degraded', 'c').well('a', 'b', 'c');
  expect(world.images()).toBe('v1 v1 v1');
  expect(world.clusters(template('cfg-1'))).toEqual(['a', 'b', 'c']);
});

test('undo brings back a dependency pruned later', () => {
  const world = withDeps()
    .store(uses('v2', 'cfg-2'))
    .store(template('cfg-2'))
    .well('c')
    .well('c')
    .well('a', 'b')
    .well('a', 'b');
  world.remove(template('cfg-1'), { by: 'prune' }).pass(1).order('undo', { toRevision: 1 });
  expect(world.images()).toBe('v1 v1 v1');
  expect(world.clusters(template('cfg-1'))).toEqual(['a', 'b', 'c']);
});

test('a rollback removes an object that was deleted earlier and created again', () => {
  const world = Rolling.at().remove(web('')).well('c').well('a', 'b');
  expect(world.rollout).toMatchObject({ phase: 'Complete', good: 2 });
  world.store(web('bad')).report('Degraded', 'c');
  expect(world.rollout.phase).toBe('RolledBack');
  expect(world.images()).toBe('- - -');
});

test('undo after an automatic rollback stays at the last good revision', () => {
  const world = Rolling.at()
    .store(web('v2'))
    .well('c')
    .well('a', 'b')
    .store(web('bad'))
    .report('Degraded', 'c')
    .well('c');
  expect(world.images()).toBe('v2 v2 v2');
  world.order('undo');
  expect(world.images()).toBe('v2 v2 v2');
});

test('a rollback restores a copy whose policy was gone at the good revision', () => {
  const world = Rolling.at().forget(everywhere).pass(10).well('a', 'b', 'c');
  expect(world.rollout.phase).toBe('Complete');
  world.store(everywhere).store(web('bad')).report('Degraded', 'c');
  expect(world.rollout.phase).toBe('RolledBack');
  expect(world.images()).toBe('v1 v1 v1');
});

test('the present policy does not block a rollback', () => {
  const world = Rolling.at()
    .store(web('bad'))
    .pass(1)
    .store(placing({}, { resourceSelectors: selectors, dependentOverrides: ['absent'] }))
    .pass(1)
    .order('undo');
  expect(world.images()).toBe('v1 v1 v1');
});

test('first revision with the canary down waits', () => {
  const world = new Rolling().setReady('Unknown', 'c').pass(1).store(staging()).store(everywhere).store(web('bad'));
  expect(world.images()).toBe('- - -');
});

test('a canary that is down holds up production, under failover too', () => {
  const world = Rolling.at({}, placing({}, { resourceSelectors: selectors, failover: { cluster: {} } }))
    .setReady('Unknown', 'c')
    .pass(3600)
    .store(web('bad'));
  expect(world.images()).toMatch(/^v1 v1/);
});

const many = (n) => Array.from({ length: n }, (_, i) => template(`item-${i}`));
test('undoing a held prune under a rollout writes nothing', () => {
  const world = many(30)
    .reduce((w, b) => w.store(b), Rolling.at())
    .well('c')
    .well('a', 'b')
    .pass(1);
  const gens = () =>
    world.draft
      .all('works')
      .map((w) => `${w.id}${w.generation}${w.brake?.verdict}`)
      .sort();
  const before = gens();
  many(30)
    .reduce((w, b) => w.remove(b, { by: 'prune' }), world)
    .pass(1);
  expect(world.rollout.phase).toBe('Blocked');
  many(30)
    .reduce((w, b) => w.store(b), world)
    .pass(1);
  expect(gens()).toEqual(before);
  expect(world.rollout.phase).toBe('Complete');
});

test.each([
  ['failover', { failover: { cluster: {} } }, {}],
  ['divided', {}, { replicaScheduling: { replicaSchedulingType: 'Divided' } }],
  ['spread', {}, { spreadConstraints: [{ spreadByField: 'cluster', minGroups: 1, maxGroups: 1 }] }],
  [
    'groups',
    {},
    {
      clusterAffinity: undefined,
      clusterAffinities: [
        { affinityName: 'x', ...env('prod') },
        { affinityName: 'y', ...env('staging') },
      ],
    },
  ],
])('a label change is held under %s', (_, spec, placement) => {
  const world = new Rolling().join('b');
  for (let i = 0; i < 30; i++) world.store(deployment({ name: `w${i}` }));
  world
    .store(placing({ clusterAffinity: env('prod'), ...placement }, spec))
    .well('a', 'b', 'c')
    .pass(1);
  expect(world.objectsOn('a')).toHaveLength(30);
  world.join('a').join('b', { env: 'prod' }).well('a', 'b', 'c').pass(1000).well('a', 'b', 'c');
  expect(world.objectsOn('a')).toHaveLength(30);
});

test('a cluster that is relabelled midway keeps its place under maxConcurrency', () => {
  const world = Rolling.at({ prod: { maxConcurrency: 1 } })
    .store(web('v2'))
    .well('c');
  expect(world.images()).toBe('v2 v1 v2');
  world.join('a', { env: 'staging' });
  expect(world.images()).toBe('v2 v1 v2');
});

test('an earlier stage that turns unhealthy stops later ones', () => {
  const world = Rolling.at({ prod: { maxConcurrency: 1 } })
    .store(web('bad'))
    .well('c')
    .report('Progressing', 'c')
    .pass(3)
    .well('a');
  world.well('b').pass(3600);
  expect(world.rollout.phase).not.toBe('Complete');
});

test('an object that comes and goes while settling restarts nothing', () => {
  const world = Rolling.at().store(web('bad')).report('Degraded', 'c').well('c');
  world.store(template('tmp'), { atomic: false }).pass(1).remove(template('tmp'), { atomic: false }).pass(10);
  expect(world.images()).toBe('v1 v1 v1');
});

test('a first revision over what ran before pauses, and can be undone', () => {
  const world = new Rolling().store(everywhere).store(web('v1')).well('a', 'b', 'c').store(staging()).store(web('bad'));
  expect(world.report('Degraded', 'c').images()).toBe('v1 v1 bad');
  expect(world.order('undo').images()).toBe('v1 v1 v1');
});

test('an undo leaves a protected object', () => {
  const kept = {
    ...template('k'),
    metadata: { ...template('k').metadata, annotations: { 'flotilla.dev/protect': 'true' } },
  };
  const world = Rolling.at()
    .store(kept)
    .well('c')
    .well('a', 'b')
    .store(web('v2'))
    .well('c')
    .well('a', 'b')
    .order('undo', { toRevision: 1 });
  expect(world.work('a', kept).tombstone.keep).toBeDefined();
});

test('undo does not delete what was let go with --orphan', () => {
  const world = Rolling.at()
    .store(template('x'))
    .well('c')
    .well('a', 'b')
    .remove(template('x'), { orphan: true })
    .pass(0);
  world.order('undo', { toRevision: 1 });
  expect(world.work('a', template('x')).tombstone.keep).toBeDefined();
});

test('a rollback honours preserveResourcesOnDeletion', () => {
  const world = Rolling.at({}, placing({}, { resourceSelectors: selectors, preserveResourcesOnDeletion: true }))
    .store(template('x'))
    .well('c')
    .well('a', 'b')
    .order('undo');
  expect(world.work('a', template('x')).tombstone.keep).toBeDefined();
});

test('adopted, then undone: an object taken over earlier is left', () => {
  const world = Rolling.at()
    .store(template('x'), { adopt: ['a', 'b', 'c'] })
    .well('c')
    .well('a', 'b')
    .store({ ...template('x'), data: { a: '1' } }, { adopt: undefined })
    .well('c')
    .well('a', 'b')
    .order('undo', { toRevision: 1 });
  expect(world.work('a', template('x')).tombstone.keep).toBeDefined();
});

test('undo does not remove a template that came under the policy later', () => {
  const narrow = { resourceSelectors: selectors.slice(0, 1) };
  const world = Rolling.at(narrow).store(web('v2')).well('c').well('a', 'b').store(staging()).pass(1).order('undo');
  expect(world.clusters(settings(''))).toEqual(['a', 'b', 'c']);
});

test('a removal soaks at the canary', () => {
  const world = Rolling.at({ canary: { soakSeconds: 600 } })
    .remove(web(''), { by: 'prune' })
    .remove(settings(''), { by: 'prune' });
  expect(world.well('c').images()).toBe('v1 v1 -');
});

test('the brake holds a staged withdrawal from 8 of 9 clusters, with soaks', () => {
  const names = ['d', 'e', 'f', 'g', 'h', 'i'];
  const stages = [
    ['a', 'b', 'd'],
    ['e', 'f', 'g'],
    ['h', 'i'],
  ].map((clusterNames, i) => ({ name: `s${i}`, targetCluster: { clusterNames }, soakSeconds: 600 }));
  const world = names
    .reduce((w, n) => w.join(n), new Rolling())
    .store(placing())
    .store(web('v1'))
    .store(policy('cm'))
    .store(settings('v1'))
    .well('a', 'b', 'c', ...names)
    .store(staging({ stages }))
    .pass(1)
    .store(placing(on('c')));
  for (let i = 0; i < 4; i++) world.well('a', 'b', 'c', ...names).pass(601);
  expect(world.clusters(web('')).length).toBeGreaterThan(1);
});

test('a canary that is relabelled as it soaks stays a canary', () => {
  const world = Rolling.at({ canary: { soakSeconds: 600 } })
    .store(web('v2'))
    .well('c')
    .pass(1)
    .join('c', { env: 'prod' });
  expect(world.images()).toBe('v1 v1 v2');
});
