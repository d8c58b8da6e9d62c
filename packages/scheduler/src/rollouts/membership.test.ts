import { expect, test } from 'vitest';
import { key, placing, template } from '../world.fixture.ts';
import { Rolling, selectors, settings, staging, web } from './rolling.fixture.ts';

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
  const world = running().store(foreign, shop).store(staging(shop), { confined: true });
  expect([stagedBy(world, settings('')), stagedBy(world, foreign)]).toEqual([key(staging()), undefined]);
});
