import { expect, test } from 'vitest';
import { deployment, placing, policy, template, World } from '../world.fixture.ts';

const [settings, flags] = [template('settings'), template('flags')];
const prod = { labelSelector: { matchLabels: { env: 'prod' } } };
const inShop = { applications: ['shop'] };
const shop = (...policies) =>
  policies.reduce((world, body) => world.store(body), new World().store(settings, inShop).store(flags, inShop)).pass(1);
const mistyped = (world) => world.join('b', { env: 'prdo', gpu: 'true' });

function holdsIn(world) {
  world.schedule();
  return world.draft.terms('works', 'heldUnder').map((id) => world.draft.find('works', 'heldUnder', id).length);
}

test('a label that takes a small application off a cluster is held, until it is put back', () => {
  const world = mistyped(shop(policy('p', prod)));
  expect(world.wait('b', settings).reason).toContain('an edit of b would take the application shop off it');
  expect(holdsIn(world)).toEqual([2]);
  expect(holdsIn(world.join('b', { env: 'prod' }))).toEqual([]);
  expect(world.work('b', settings)).toMatchObject({ generation: 1, brake: undefined });
});

test('it is held also when the policy changes with it, or after a suspension and further changes', () => {
  const wider = policy('p', {
    labelSelector: { matchExpressions: [{ key: 'env', operator: 'In', values: ['prod', 'staging'] }] },
  });
  expect(holdsIn(mistyped(shop(policy('p', prod))).store(wider))).toEqual([2]);

  const world = shop(policy('p', prod));
  world.draft.put('suspensions', { scope: 'cluster', name: 'b', since: world.now });
  mistyped(world)
    .pass(600)
    .store(wider)
    .store({ ...settings, data: { new: 'value' } })
    .restart()
    .schedule();
  world.draft.delete('suspensions', 'cluster/b');
  expect(holdsIn(world)).toEqual([2]);
});

test('objects in no application are held by their policy', () => {
  const world = mistyped(new World().store(settings).store(policy('p', prod)).pass(1));
  expect(world.wait('b', settings).reason).toContain('all that PropagationPolicy/shop/p places');
});

test('a part of an application, or a change of policy, is not held', () => {
  const gpu = policy('q', { labelSelector: { matchLabels: { gpu: 'true' } }, selector: { name: 'flags' } });
  expect(mistyped(shop(policy('p', prod), gpu)).objectsOn('b')).toEqual(['ConfigMap/flags']);
  const relabelled = shop(policy('p', prod)).join('b', { env: 'prod', owner: 'us' });
  expect(relabelled.store(policy('p', { clusterNames: ['a'] })).objectsOn('b')).toEqual([]);
  const nowhere = shop(policy('p', prod))
    .store(policy('p', { clusterNames: ['typo'] }))
    .pass(1);
  expect(nowhere.store(policy('p', { clusterNames: ['a'] })).objectsOn('b')).toEqual([]);
});

const evicting = { key: 'repair', effect: 'NoExecute' };
const failover = { failover: { cluster: {} } };

function tainted(replicaScheduling) {
  const world = shop(policy('p', prod, failover), placing({ clusterAffinity: prod, replicaScheduling }, failover));
  return world.store(deployment(), inShop).report('Healthy', 'a', 'b').taint('b', evicting).report('Healthy', 'a');
}

test('a taint that evicts an application with nothing to take its place is one hold', () => {
  expect(holdsIn(tainted(undefined))).toEqual([3]);
});

test('a taint that moves its workload holds nothing', () => {
  const world = tainted({ replicaSchedulingType: 'Divided' }).report('Healthy', 'a', 'b');
  expect([world.objectsOn('b'), holdsIn(world)]).toEqual([[], []]);
});
