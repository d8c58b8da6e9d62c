import { taintKeys } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { deployment, key, on, placing, World } from '../world.fixture.ts';
import { divided, drain, evict, inTurn, rebalance, web } from './failover.fixture.ts';

const cluster = (purgeMode?) => ({ failover: { cluster: { purgeMode } } });

const running = (placement, spec?) =>
  new World().store(web).store(placing(placement, spec)).report('Healthy', 'a', 'b', 'c');

describe('a cluster that is down', () => {
  test('keeps its replicas while failover is off (K 1640)', () => {
    const world = running(divided).setReady('False', 'a').pass(3600);
    expect(world.store(deployment({ replicas: 9 })).replicas()).toEqual({ a: 3, b: 3, c: 3 });
  });

  test('loses them after 300 s, keeps its copy until the others are healthy, and gets nothing back by itself', () => {
    const world = running(divided, cluster()).setReady('False', 'a');
    expect(world.pass(299).replicas()).toEqual({ a: 2, b: 2, c: 2 });
    expect(world.pass(1).replicas()).toEqual({ a: 2, b: 3, c: 3 });
    expect(world.report('Healthy', 'b').pass(3600).clusters()).toEqual(['a', 'b', 'c']);
    expect(world.report('Healthy', 'c').clusters()).toEqual(['b', 'c']);
    expect(world.setReady('True', 'a').report('Healthy', 'a').replicas()).toEqual({ b: 3, c: 3 });
    expect(rebalance(world).replicas()).toEqual({ a: 2, b: 3, c: 3 });
    expect(world.report('Healthy', 'a').replicas()).toEqual({ a: 2, b: 2, c: 2 });
  });

  test.each([taintKeys.notReady, taintKeys.unreachable])('is tolerated for the time given for %s', (taint) => {
    const clusterTolerations = [{ key: taint, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 10 }];
    const world = running({ ...inTurn, clusterTolerations }).setReady('Unknown', 'a');
    expect(world.pass(9).clusters()).toEqual(['a']);
    expect(world.pass(1).clusters()).toEqual(['a', 'b']);
  });

  test('keeps a copy that nothing would replace', () => {
    expect(running({}, cluster()).setReady('False', 'a').pass(3600).clusters()).toEqual(['a', 'b', 'c']);
  });

  test('moves nothing while most look dead, and gets its whole time once they are back', () => {
    const world = running(inTurn, cluster()).setReady('Unknown', 'a', 'b').pass(3600);
    expect(world.setReady('True', 'b').pass(299).clusters()).toEqual(['a']);
    expect(world.pass(1).clusters()).toEqual(['a', 'b']);
  });

  test('is not left while suspended', () => {
    const world = running(inTurn, cluster()).setReady('False', 'a');
    world.draft.put('suspensions', { scope: 'cluster', name: 'a', since: 0 });
    expect(world.pass(3600).clusters()).toEqual(['a']);
  });

  test('is not waited for under the purge mode Directly', () => {
    expect(running(inTurn, cluster('Directly')).setReady('False', 'a').pass(300).clusters()).toEqual(['b']);
  });
});

describe('a NoExecute taint', () => {
  test('moves nothing unless the policy opts in', () => {
    expect(running(inTurn).taint('a', evict).pass(3600).clusters()).toEqual(['a']);
  });

  test('is tolerated for its time, and the cluster is not taken again', () => {
    const clusterTolerations = [{ ...evict, operator: 'Exists', tolerationSeconds: 30 }];
    const world = running({ clusterTolerations }).taint('a', evict);
    expect(world.pass(29).clusters()).toEqual(['a', 'b', 'c']);
    expect(world.pass(1).report('Healthy', 'a').clusters()).toEqual(['b', 'c']);
    expect(world.taint('a').clusters()).toEqual(['a', 'b', 'c']);
  });

  test('does not remove the only copy', () => {
    const world = running(on('a'), cluster()).taint('a', evict);
    expect(world.pass(3600).clusters()).toEqual(['a']);
    expect(world.draft.get('bindings', key(web)).placements[0].stranded[0].reason).toContain('maintenance:NoExecute');
  });

  test('under Directly, starts the new copy only when the old one is gone', () => {
    const world = running(inTurn, cluster('Directly')).taint('a', evict);
    expect(world.clusters()).toEqual([]);
    expect(world.report('Healthy', 'a').clusters()).toEqual(['b']);
  });

  test("waits for the replacement's own replacement", () => {
    const world = running(inTurn, cluster()).taint('a', evict).pass(1).taint('b', evict);
    expect(world.report('Healthy', 'b').clusters()).toEqual(['a', 'b', 'c']);
    expect(world.report('Healthy', 'c').clusters()).toEqual(['c']);
  });
});

describe('an application that stays unhealthy', () => {
  const failing = (rule = {}) =>
    running(inTurn, { failover: { application: { decisionConditions: { tolerationSeconds: 60 }, ...rule } } }).report(
      'Progressing',
      'a',
    );

  test('moves after its toleration, unless it recovers', () => {
    expect(failing().pass(59).report('Healthy', 'a').pass(3600).clusters()).toEqual(['a']);
    const world = failing().pass(60);
    expect(world.pass(3600).clusters()).toEqual(['a', 'b']);
    expect(world.report('Healthy', 'b', 'a').report('Healthy', 'a').clusters()).toEqual(['b']);
  });

  test('loses the old copy at the end of a grace period', () => {
    const world = failing({ gracePeriodSeconds: 20 }).pass(60);
    expect(world.pass(19).clusters()).toEqual(['a', 'b']);
    expect(world.pass(1).clusters()).toEqual(['b']);
  });

  test('keeps it under Never, until a rebalance', () => {
    const world = failing({ purgeMode: 'Never' }).pass(60).report('Healthy', 'b').pass(3600);
    expect(world.clusters()).toEqual(['a', 'b']);
    expect(rebalance(world.taint('a', ...drain)).clusters()).toEqual(['b']);
  });

  test('everywhere comes to rest, and removes nothing', () => {
    const world = failing().pass(60).report('Progressing', 'b').pass(60).report('Progressing', 'c').pass(3600);
    expect(world.clusters()).toEqual(['a', 'b', 'c']);
  });
});

test('a cordon keeps new workloads out, and lets updates in', () => {
  const world = running({})
    .taint('a', drain[0])
    .store(deployment({ replicas: 7 }))
    .store(deployment({ name: 'new' }));
  expect(world.replicas()).toEqual({ a: 7, b: 7, c: 7 });
  expect(world.clusters(deployment({ name: 'new' }))).toEqual(['b', 'c']);
});

test('a drain moves divided replicas, healthy first, and leaves duplicates', () => {
  expect(
    running({})
      .taint('a', ...drain)
      .report('Healthy', 'b', 'c')
      .clusters(),
  ).toEqual(['a', 'b', 'c']);
  const world = running({ ...divided, clusterTolerations: [{ operator: 'Exists' }] }).taint('a', ...drain);
  expect(world.replicas()).toEqual({ a: 2, b: 3, c: 3 });
  expect(world.report('Healthy', 'b', 'c').replicas()).toEqual({ b: 3, c: 3 });
  expect(world.taint('a').report('Healthy', 'a').replicas()).toEqual({ b: 3, c: 3 });
});
