import { defaultBrakeSettings } from '@flotilla/core';
import { expect, test } from 'vitest';
import { deployment, on, placing, policy, template, World } from '../world.fixture.ts';

const many = (amount) => Array.from({ length: amount }, (_, index) => template(`item-${index}`));
const pruned = { by: 'prune' };
const onA = policy('p', { clusterNames: ['a'] });
const claim = { ...template('data'), kind: 'PersistentVolumeClaim' };

const having = (objects, ...policies) =>
  [...objects, ...policies].reduce((world, body) => world.store(body), new World()).pass(1);
const without = (world, objects, order) => objects.reduce((next, body) => next.remove(body, order), world);

function confirm(world) {
  world.schedule();
  for (const work of world.draft.all('works').filter(({ brake }) => brake))
    world.draft.put('works', { ...work, brake: { verdict: 'confirmed' } });
  return world;
}

test.each([
  [20, 20, 0],
  [21, 21, 21],
  [21, 84, 63],
  [21, 83, 83],
])('pruning %d of %d objects leaves %d until it is confirmed', (removed, total, left) => {
  const world = without(having(many(total), onA), many(removed), pruned);
  expect(world.objectsOn('a')).toHaveLength(left);
  expect(confirm(world).objectsOn('a')).toHaveLength(total - removed);
});

test('small steps add up, for five minutes', () => {
  const steps = (gap) =>
    [0, 10, 20].reduce(
      (world, from) =>
        without(world, many(from + 10).slice(from), pruned)
          .pass(gap)
          .report('Healthy', 'a'),
      having(many(40), onA),
    );
  expect(steps(100).objectsOn('a')).toHaveLength(20);
  expect(steps(200).objectsOn('a')).toHaveLength(10);
});

test.each([
  [
    'a policy',
    (world) => world.store(policy('p', { clusterNames: ['c'] })),
    (world) => world.store(policy('p', { labelSelector: { matchLabels: { gpu: 'true' } } })),
  ],
  ['a label', (world) => world.join('b').join('c', { gpu: 'true' }), (world) => world.join('b', { gpu: 'true' })],
  [
    'pruning',
    (world) => without(world, many(30), pruned),
    (world) => many(30).reduce((next, body) => next.store(body), world),
  ],
])('undoing a change of %s clears the hold, and gives the agent nothing new', (_, change, undo) => {
  const world = having(many(30), policy('p', { labelSelector: { matchLabels: { gpu: 'true' } } }));
  const works = () =>
    world.draft
      .find('works', 'cluster', 'b')
      .map(({ id, generation }) => `${id}:${generation}`)
      .sort();
  const before = works();
  expect(change(world).wait('b', many(1)[0]).reason).toContain('b would lose 30 of its 30 objects');
  undo(world).schedule();
  expect(works()).toEqual(before);
  expect(world.draft.find('works', 'cluster', 'b').filter(({ brake }) => brake)).toEqual([]);
});

test.each([
  [3, 4, 1],
  [4, 8, 4],
  [4, 7, 7],
])('a workload that leaves %d of %d clusters stays on %d', (dropped, total, left) => {
  const names = Array.from({ length: total }, (_, index) => `m${index}`);
  const world = names
    .reduce((next, name) => next.join(name), new World())
    .store(deployment())
    .store(placing(on(...names)))
    .pass(1);
  expect(world.store(placing(on(...names.slice(dropped)))).clusters()).toHaveLength(left);
});

test('scaling down is not held', () => {
  const world = ['d', 'e', 'f'].reduce((next, name) => next.join(name), new World());
  world
    .store(deployment({ replicas: 6 }))
    .store(placing({ replicaScheduling: {} }))
    .pass(1);
  expect(world.store(deployment({ replicas: 1 })).clusters()).toHaveLength(1);
});

test('a delete by name or of an application is not held, unless a setting counts the former', () => {
  const strict = () => {
    const world = having(many(30), onA);
    world.draft.put('settings', { name: 'brake', brake: { ...defaultBrakeSettings, namedDeletes: true } });
    return world;
  };
  expect(without(having(many(30), onA), many(30), {}).objectsOn('a')).toEqual([]);
  expect(without(strict(), many(30), { by: 'application' }).objectsOn('a')).toEqual([]);
  expect(without(strict(), many(30), {}).objectsOn('a')).toHaveLength(30);
});

test('a volume claim is held alone, and protection wins over a confirmation', () => {
  const kept = { ...claim, metadata: { ...claim.metadata, annotations: { 'flotilla.dev/protect': 'true' } } };
  const to = (cluster) => policy('p', { clusterNames: [cluster], selector: { kind: claim.kind } });
  const world = having([claim], to('a')).store(to('b'));
  expect(world.clusters()).toEqual(['a', 'b']);
  expect(confirm(world).store(kept).work('a', claim).tombstone.keep).toContain('protect');
});

test("a claim that a workload brings follows that workload's delete, but not its move", () => {
  const user = deployment({ volumes: [{ persistentVolumeClaim: { claimName: 'data' } }] });
  const to = (cluster, propagateDeps = true) => placing(on(cluster), { propagateDeps });
  expect(having([claim, user], to('a')).remove(user).clusters(claim)).toEqual([]);
  expect(having([claim, user], to('a')).store(to('b')).report('Healthy', 'a').clusters(claim)).toEqual(['a', 'b']);
  expect(having([claim, user], to('a')).store(to('a', false)).clusters(claim)).toEqual(['a']);
});

test('an object that is added and pruned again and again is counted once for each cluster', () => {
  const world = having([], policy('p', { clusterNames: ['a', 'b'] }));
  for (let round = 0; round < 3; round++) {
    world.store(template()).report('Healthy', 'a', 'b').remove(template(), pruned);
    expect(world.report('Healthy', 'a', 'b').clusters(template())).toEqual([]);
  }
});

test("Argo CD's Prune=confirm holds a prune, and not a delete by name", () => {
  const annotations = { 'argocd.argoproj.io/sync-options': 'Prune=confirm' };
  const marked = { ...template(), metadata: { ...template().metadata, annotations } };
  expect(having([marked], onA).remove(marked, pruned).wait('a', marked).reason).toContain('Prune=confirm');
  expect(having([marked], onA).remove(marked).clusters(marked)).toEqual([]);
});
