import { describe, expect, test } from 'vitest';
import { contextFor } from '../context.ts';
import { Rolling, selectors, settings, staging, web } from '../rollouts/rolling.fixture.ts';
import { rolloutStatus, unfinishedRollout } from '../rollouts/status.ts';
import { key, placing, policy, template } from '../world.fixture.ts';

const shop = { applications: ['shop'] };
const denyAll = { ...template('deny-all'), apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' };
const workloads = { resourceSelectors: selectors.slice(0, 1) };
const all = placing({}, { resourceSelectors: [...selectors, { apiVersion: denyAll.apiVersion, kind: denyAll.kind }] });
const named = (name, spec) => ({ ...staging(spec), metadata: { name, namespace: 'shop' } });
const running = () => new Rolling().store(all).store(web('v1'), shop).store(settings('v1'), shop).well('a', 'b', 'c');
const stagedBy = (world, body) => world.pass(0).draft.get('staged', key(body))?.rollout;

test.each([
  ['selects a part of it', workloads],
  ['names it', { resourceSelectors: undefined, ...shop }],
])('a policy stages the whole of an application if it %s', (_, spec) => {
  const world = running().store(template('other')).store(staging(spec)).pass(0).store(denyAll, shop);
  expect(world.clusters(denyAll)).toEqual(['c']);
  expect(stagedBy(world, template('other'))).toBeUndefined();
  expect(world.report('Degraded', 'c').clusters(denyAll)).toEqual([]);
});

test('of two policies, the more precise has all of the application', () => {
  const byName = named('z', { resourceSelectors: [{ ...selectors[1], name: 'settings' }] });
  const world = running().store(staging(workloads)).store(byName);
  expect([stagedBy(world, web('')), stagedBy(world, settings(''))]).toEqual([key(byName), key(byName)]);
  expect(stagedBy(world.store(named('zz', shop)), web(''))).toBe(key(named('zz', shop)));
});

test('a dependency goes with its workload, and a new one makes no revision of its own', () => {
  const uses = (name) => web('v1', { volumes: [{ name: 'v', configMap: { name } }] });
  const world = new Rolling()
    .store(placing({}, { propagateDeps: true }))
    .store(uses('settings'))
    .store(settings('v1'));
  world.well('a', 'b', 'c').store(staging(workloads)).pass(0).store(settings('v2'));
  expect(world.released(settings(''))).toMatchObject({ a: settings('v1'), c: settings('v2') });
  world.well('c').well('a', 'b').store(template('next')).store(uses('next'));
  expect([world.clusters(template('next')), world.rollout.history.length]).toEqual([['c'], 3]);
});

test('a change that takes an object out of the policy is still staged', () => {
  const labelled = { resourceSelectors: [{ ...selectors[0], labelSelector: { matchLabels: { staged: 'yes' } } }] };
  const world = running()
    .store(web('v1', { labels: { staged: 'yes' } }), shop)
    .well('a', 'b', 'c');
  expect(world.store(staging(labelled)).pass(0).store(web('v2')).images()).toBe('v1 v1 v2');
  expect(stagedBy(world.well('c').well('a', 'b'), web(''))).toBeUndefined();

  const pruned = running().store(staging(workloads)).pass(0).remove(web(''), { by: 'prune' }).store(denyAll, shop);
  expect(pruned.clusters(denyAll)).toEqual(['c']);
  expect(pruned.well('c').well('a', 'b').clusters(denyAll)).toEqual(['a', 'b', 'c']);
});

test('a policy of a namespace-limited token stages nothing outside its namespace', () => {
  const foreign = { ...template('x'), metadata: { name: 'x', namespace: 'other' } };
  const world = running().store(foreign, shop).store(staging(shop), { namespaceScoped: true });
  expect([stagedBy(world, settings('')), stagedBy(world, foreign)]).toEqual([key(staging()), undefined]);
});

test.each([
  ['a new policy', () => running()],
  ['a renamed policy', () => running().store(named('old', workloads)).pass(0).forget(named('old'))],
])('a prune that comes with %s is staged, and can be undone', (_, start) => {
  const renamed = web('v2', { name: 'web2' });
  const world = start().store(staging(workloads)).remove(web(''), { by: 'prune' }).store(renamed, shop);
  expect([world.clusters(web('')), world.clusters(renamed)]).toEqual([['a', 'b'], ['c']]);
  expect(world.well('c').order('undo').well('a', 'b', 'c').images()).toBe('v1 v1 v1');
});

describe.each([
  ['renamed', (world, spec) => world.forget(staging()).store(named('next', spec))],
  ['outranked', (world, spec) => world.store(named('next', { ...spec, ...shop }))],
])('a change in flight whose policy is %s', (_, change) => {
  const spec = { canary: { soakSeconds: 600 } };
  const inFlight = (image) => running().store(staging(spec)).pass(0).store(web(image));

  test('soaks anew, and the canary keeps it meanwhile', () => {
    const world = inFlight('v2').well('c').pass(5);
    const { generation } = world.work('c', web(''));
    expect(change(world, spec).pass(599).images()).toBe('v1 v1 v2');
    expect(world.work('c', web('')).generation).toBe(generation);
    expect(world.pass(1).images()).toBe('v2 v2 v2');
    expect(world.rollout?.good ?? 1).toBe(1);
  });

  test('can still fail, and goes back to what was good', () => {
    const world = change(inFlight('bad').report('Progressing', 'c'), spec);
    expect(world.report('Degraded', 'c').images()).toBe('v1 v1 v1');
  });
});

test('a template that merely comes under a policy does not try failed content again', () => {
  const unplaced = { ...template('later'), kind: 'Secret' };
  const nowhere = policy('nowhere', { selector: { kind: 'Secret' }, clusterNames: ['absent'] });
  const world = running().store(nowhere).store(unplaced).store(staging()).pass(0);
  world.store(web('bad')).report('Degraded', 'c').store(unplaced, shop);
  expect([stagedBy(world, unplaced), world.images()]).toEqual([key(staging()), 'v1 v1 v1']);
});

describe('a new dependency', () => {
  const manual = { ...workloads, prod: { approval: 'Manual' } };
  const uses = (name) => web('v1', { volumes: [{ name: 'v', configMap: { name, optional: true } }] });
  const using = (name) =>
    new Rolling()
      .store(placing({}, { propagateDeps: true }))
      .store(uses(name))
      .well('a', 'b', 'c')
      .store(staging(manual))
      .pass(0);

  test('that running workloads name already is staged', () => {
    expect(using('settings').store(settings('v1')).well('c').clusters(settings(''))).toEqual(['c']);
  });

  test('shows in the approval and in the history', () => {
    const world = using('other').store(settings('v2')).store(uses('settings')).well('c');
    const { awaiting, history } = rolloutStatus(
      contextFor(world.draft, world.now),
      staging(manual),
      world.rollout,
      true,
    );
    const created = { name: 'settings', action: 'create', diff: [{ after: settings('v2') }] };
    expect(awaiting.changes).toMatchObject([{ ...created, clusters: ['a', 'b'] }, { name: 'web' }]);
    expect(history.at(-1).changes).toMatchObject([{ ...created, clusters: ['a', 'b', 'c'] }, { name: 'web' }]);
  });
});

test('a renamed policy keeps the pause of a change in flight', () => {
  const world = running().store(staging()).pass(0).store(web('v2')).order('pause').well('c');
  expect(world.forget(staging()).store(named('next')).pass(3600).images()).toBe('v1 v1 v2');
});

describe('what was rolled back', () => {
  const failed = () =>
    running()
      .store(settings('v1'), { applications: ['other'] })
      .store(staging())
      .pass(0)
      .store(web('bad'))
      .store(denyAll, shop)
      .report('Degraded', 'c')
      .well('c');
  const withOtherReleased = () => failed().store(settings('v2')).well('c').well('a', 'b');

  test("is left out of another application's revision, and still reads as rolled back", () => {
    expect(failed().store(settings('v2')).images()).toBe('v1 v1 v1');
    const world = withOtherReleased();
    expect([world.rollout.phase, world.images(), world.clusters(denyAll)]).toEqual(['Complete', 'v1 v1 v1', []]);
    expect(world.released(settings('')).a.data.value).toBe('v2');
    expect(unfinishedRollout(world.draft, key(web('')))).toMatchObject({ revision: 2, phase: 'RolledBack' });
    expect(unfinishedRollout(world.draft, key(settings('')))).toBeUndefined();
    expect(world.forget(staging()).images()).toBe('v1 v1 v1');
  });

  test.each([
    ['a fix of its own application', (world) => world.store(web('v3')), 'v1 v1 v3'],
    ['a resume', (world) => world.order('resume'), 'v1 v1 bad'],
  ])('goes out again, whole, with %s', (_, retry, images) => {
    const world = retry(withOtherReleased());
    expect([world.images(), world.clusters(denyAll)]).toEqual([images, ['c']]);
  });

  test('is left out of the revision of a hook that Helm writes before the fix', () => {
    const jobs = { resourceSelectors: [...selectors, { apiVersion: 'batch/v1', kind: 'Job' }] };
    const annotations = { 'helm.sh/hook': 'pre-upgrade' };
    const hook = {
      ...web('m'),
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'm', namespace: 'shop', annotations },
    };
    const world = Rolling.at(jobs, placing({}, jobs)).store(web('bad')).report('Degraded', 'c').well('c');
    expect(world.store(hook, { atomic: false }).pass(3).images()).toBe('v1 v1 v1');
    expect(world.well('c').clusters(hook)).toEqual(['a', 'b', 'c']);
    expect(world.well('a', 'b').store(web('v2')).images()).toBe('v1 v1 v2');
  });
});

test('an application that comes to share an object makes no revision, and no undo takes the object from it', () => {
  const to = (application, ...clusterNames) => [
    policy(application, { clusterNames }, { resourceSelectors: selectors }),
    { places: application },
  ];
  const world = new Rolling()
    .store(...to('shop', 'c'))
    .store(web('v1'), shop)
    .store(settings('v1'), shop)
    .well('c');
  world.store(staging(workloads)).pass(0).store(web('v2')).well('c');
  world.store(...to('other', 'a')).store(settings('v1'), { applications: ['shop', 'other'] });
  expect([world.clusters(settings('')), world.rollout.history.length]).toEqual([['a', 'c'], 2]);
  world
    .store(...to('other', 'a', 'b'))
    .well('a', 'c')
    .well('b')
    .order('undo', { toRevision: 1 });
  expect([world.clusters(settings('')), world.images()]).toEqual([['a', 'b', 'c'], '- - v1']);
});
