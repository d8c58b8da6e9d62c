import { describe, expect, test } from 'vitest';
import { deployment, key, on, placing, policy, template, World } from '../world.fixture.ts';

const to = (cluster, name, spec = {}, options = {}) =>
  policy(name, { clusterNames: [cluster], selector: { name: 'web' }, ...options }, spec);
const wide = { clusterWide: true };
const always = { preemption: 'Always' };

test('priority beats precision, and a namespaced policy beats priority', () => {
  const vague = to('a', 'z', { priority: 1 }, { selector: {} });
  expect(new World().store(to('b', 'a')).store(vague).store(template()).clusters()).toEqual(['a']);
  expect(
    new World()
      .store(to('b', 'a', { priority: 9 }, wide))
      .store(vague)
      .store(template())
      .clusters(),
  ).toEqual(['a']);
});

test.each([
  ['a higher priority alone does not', to('a', 'p'), to('b', 'q', { priority: 1 }), 'a'],
  ['an equal priority does not', to('a', 'p'), to('b', 'a', always), 'a'],
  ['a higher priority with Always does', to('a', 'p'), to('b', 'q', { ...always, priority: 1 }), 'b'],
  ['a namespaced policy does', to('a', 'p', { priority: 5 }, wide), to('b', 'q', always), 'b'],
  [
    'a cluster-wide one never beats a namespaced one',
    to('a', 'p'),
    to('b', 'q', { ...always, priority: 9 }, wide),
    'a',
  ],
])('preempting: %s', (_, holder, challenger, cluster) => {
  const world = new World().store(template()).store(holder);
  world.schedule();
  expect(world.store(challenger).clusters()).toEqual([cluster]);
});

describe('a lazy policy', () => {
  const lazy = { activationPreference: 'Lazy' };

  test('that comes after the template waits for its next change, unless they came together', () => {
    const world = new World().store(template()).store(to('a', 'p', lazy));
    expect(world.clusters()).toEqual([]);
    expect(world.draft.get('bindings', key(template())).state).toBe('Dormant');
    expect(world.store(template('web', { new: 'label' })).clusters()).toEqual(['a']);
    const together = { applyId: 'one' };
    expect(
      new World()
        .store(template(), together)
        .store(to('a', 'p', lazy), together)
        .clusters(),
    ).toEqual(['a']);
  });

  test('keeps its earlier terms in force, for a cluster that joins too', () => {
    const world = new World().store(policy('p', { labelSelector: { matchLabels: { env: 'prod' } } })).store(template());
    world.schedule();
    expect(world.store(to('c', 'p', lazy)).clusters()).toEqual(['a', 'b']);
    expect(world.join('d', { env: 'prod' }).clusters()).toEqual(['a', 'b', 'd']);
    expect(world.store(template()).clusters()).toEqual(['c']);
  });

  test('that preempts moves nothing yet', () => {
    const world = new World().store(to('a', 'p')).store(template());
    world.schedule();
    expect(world.store(to('b', 'q', { ...lazy, ...always, priority: 1 })).clusters()).toEqual(['a']);
    expect(world.store(template()).clusters()).toEqual(['b']);
  });
});

test.each([
  [{ dependentOverrides: ['o'] }, { ...policy('o'), kind: 'OverridePolicy', spec: { overrideRules: [] } }],
  [
    { schedulePriority: { priorityClassSource: 'KubePriorityClass', priorityClassName: 'o' } },
    { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: 'o' }, value: 5 },
  ],
])('%j delays everything until the hub has what it names', (spec, prerequisite) => {
  const world = new World().store(template()).store(to('a', 'p', spec));
  expect(world.wait('a', template()).reason).toContain(`needs ${prerequisite.kind}`);
  expect(world.clusters()).toEqual([]);
  expect(world.store(prerequisite).clusters()).toEqual(['a']);
  expect(
    world
      .forget(prerequisite)
      .store(to('b', 'p', spec))
      .clusters(),
  ).toEqual(['a']);
});

test('a higher schedulePriority chooses first, and its Works go out first', () => {
  const world = new World();
  const apart = { workloadAffinity: { antiAffinity: { groupByLabelKey: 'app' } }, ...on('a') };
  for (const [name, value] of Object.entries({ early: 1, late: 2 })) {
    const schedulePriority = { priorityClassSource: 'KubePriorityClass', priorityClassName: name };
    world.store({ apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name }, value });
    world.store(policy(name, { selector: { name } }, { placement: apart, schedulePriority }));
    world.store(template(name, { app: 'db' }));
  }
  expect(world.objectsOn('a')).toEqual(['ConfigMap/late']);
});

describe('preserveResourcesOnDeletion', () => {
  const preserving = (cluster) => to(cluster, 'p', { preserveResourcesOnDeletion: true });

  test.each([
    ['is deleted', (world) => world.remove(template())],
    ['is deleted after its policy', (world) => world.forget(preserving('a')).pass(1).remove(template())],
    ['moves', (world) => world.store(preserving('b'))],
  ])('keeps the copy when the template %s', (_, change) => {
    const world = change(new World().store(template()).store(preserving('a')).pass(1));
    expect(world.work('a', template()).tombstone.keep).toContain('preserveResourcesOnDeletion');
  });

  test('counts when it is set along with the deletion', () => {
    const world = new World().store(template()).store(to('a', 'p')).pass(1).store(preserving('a')).remove(template());
    expect(world.work('a', template()).tombstone.keep).toBeDefined();
  });
});

test.each([
  ['overwrite', 'Abort', true],
  ['abort', 'Overwrite', false],
  [undefined, 'Overwrite', true],
])("a template's conflict-resolution %s overrules a policy's %s", (own, conflictResolution, overwrite) => {
  const annotated = template();
  annotated.metadata.annotations = own && { 'work.karmada.io/conflict-resolution': own };
  const world = new World().store(annotated).store(to('a', 'p', { conflictResolution }));
  expect(world.work('a', annotated).options.overwrite).toBe(overwrite);
});

describe('suspension', () => {
  const running = () =>
    new World()
      .store(deployment())
      .store(placing(on('a', 'b')))
      .pass(1);

  test('by a policy delays updates and moves on its clusters alone, but not a deletion', () => {
    const suspension = { dispatchingOnClusters: { clusterNames: ['a'] } };
    const world = running()
      .store(placing(on('a', 'b'), { suspension }))
      .store(deployment({ replicas: 5 }));
    expect(world.replicas()).toEqual({ a: 2, b: 5 });
    expect(world.work('a', deployment()).options.suspended).toBe(true);
    expect(world.store(placing(on('c'), { suspension })).replicas()).toEqual({ a: 2, c: 5 });
    expect(world.remove(deployment()).clusters()).toEqual([]);
    expect(world.work('a', deployment()).options.suspended).toBeUndefined();
  });

  test('by an operator delays a deletion too, which writing the template again takes back', () => {
    const world = running();
    const { id, manifestId, templateUid } = world.work('a', deployment());
    world.draft.put('suspensions', { scope: 'all', name: '', since: 0 });
    expect(world.remove(deployment()).clusters()).toEqual(['a', 'b']);
    world.store(deployment()).draft.delete('suspensions', 'all/');
    expect(world.work('a', deployment())).toMatchObject({
      id,
      manifestId,
      templateUid,
      options: { suspended: undefined },
    });
    expect(world.clusters()).toEqual(['a', 'b']);
  });
});

describe('workload groups', () => {
  const one = { spreadConstraints: [{ spreadByField: 'cluster', minGroups: 1, maxGroups: 1 }] };
  const group = ['w', 'x', 'y', 'z'].map((name) => deployment({ name, labels: { app: 'db' } }));
  const together = (placement) => placing({ ...placement, workloadAffinity: { affinity: { groupByLabelKey: 'app' } } });
  const withGroup = (rule) => group.reduce((world, member) => world.store(member), new World().store(rule));

  test('anti-affinity gives each its own cluster, and the one left over the next that is free', () => {
    const world = withGroup(placing({ ...one, workloadAffinity: { antiAffinity: { groupByLabelKey: 'app' } } }));
    expect(['a', 'b', 'c'].map((cluster) => world.objectsOn(cluster).length)).toEqual([1, 1, 1]);
    const freed = world.clusters(group[0]);
    expect(world.remove(group[0]).clusters(group[3])).toEqual(freed);
  });

  test('affinity keeps them together, also when their policy moves them', () => {
    const world = withGroup(together({ ...one, ...on('a', 'b') }));
    expect(world.clusters()).toHaveLength(1);
    expect(world.store(together({ ...one, ...on('c') })).objectsOn('c')).toHaveLength(4);
    expect(world.clusters()).toEqual(['c']);
  });
});
