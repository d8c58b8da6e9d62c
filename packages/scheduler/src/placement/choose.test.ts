import { tolerates } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { choose } from './choose.ts';
import { aggregated, byRoom, byWeights, candidate, requestFor, sharesOf, targetsOf } from './request.fixture.ts';

const fleet = {
  a: { labels: { env: 'prod' }, provider: 'aws', region: 'eu', zones: ['eu-1', 'eu-2'] },
  b: { labels: { env: 'prod' }, provider: 'gcp', region: 'eu', zones: ['eu-3'] },
  c: { labels: { env: 'staging' }, provider: 'aws', region: 'us', zones: ['us-1'] },
};

/** @param changes For each cluster, what differs from `fleet`. */
function decide(rules, { changes = {}, last = {}, avoided = [], excluded = [], ...given } = {}) {
  const candidates = Object.keys({ ...fleet, ...changes }).map((name) =>
    candidate(name, { ...fleet[name], ...changes[name] }),
  );
  const history = {
    last: targetsOf(last),
    avoided: new Set(avoided),
    excluded: new Map(excluded.map((name) => [name, 'it is drained'])),
  };
  return choose(requestFor({ rules, candidates, rooms: { a: 40, b: 20, c: 10 }, ...history, ...given }));
}

const place = (...request) => sharesOf(decide(...request));
const clusters = (...request) => decide(...request).targets.map(({ cluster }) => cluster);
const why = (...request) => Object.fromEntries(decide(...request).reasoning().clusters);
const group = (affinityName, ...clusterNames) => ({ affinityName, clusterNames });
const spread = (spreadByField, minGroups, maxGroups) => ({ spreadByField, minGroups, maxGroups });
const down = { down: true };

describe('taints', () => {
  const taint = { key: 'dedicated', value: 'ml', effect: 'NoSchedule' };
  const changes = { b: { taints: [taint] } };

  test.each([
    [{ operator: 'Exists' }, true],
    [{ key: 'dedicated', operator: 'Exists' }, true],
    [{ key: 'dedicated', value: 'ml' }, true],
    [{ key: 'dedicated' }, false],
    [{ key: 'other', operator: 'Exists' }, false],
    [{ key: 'dedicated', operator: 'Exists', effect: 'NoExecute' }, false],
  ])('the toleration %j: %s', (toleration, expected) => expect(tolerates(toleration, taint)).toBe(expected));

  test('keep new clusters out, and leave those that have the object', () => {
    expect(clusters({}, { changes })).toEqual(['a', 'c']);
    expect(why({}, { changes }).b).toBe('the policy does not tolerate its taint dedicated=ml:NoSchedule');
    expect(clusters({}, { changes, last: { b: 'whole' } })).toEqual(['a', 'b', 'c']);
  });
});

describe('affinity groups', () => {
  const rules = { clusterAffinities: [group('main', 'a'), group('second', 'b'), group('third', 'c')] };
  const onSecond = { last: { b: 'whole' }, lastGroup: 'second' };

  test('go on from the one that serves, and back only afresh or when nothing later fits', () => {
    expect(decide(rules, { excluded: ['a'] }).group).toBe('second');
    expect(decide(rules, onSecond).group).toBe('second');
    expect(decide(rules, { ...onSecond, excluded: ['b'] }).group).toBe('third');
    expect(decide(rules, { ...onSecond, excluded: ['b', 'c'] }).group).toBe('main');
    expect(decide(rules, { ...onSecond, fromScratch: true }).group).toBe('main');
    expect(decide(rules, { ...onSecond, lastGroup: 'renamed' }).group).toBe('main');
  });

  test('a group that is down is passed over, but not left', () => {
    expect(decide(rules, { changes: { a: down } }).group).toBe('second');
    expect(decide(rules, { changes: { b: down }, ...onSecond }).group).toBe('second');
  });

  const overflowAffinities = [group('spill', 'b'), group('last', 'a')];
  const overflowing = { clusterAffinities: [{ ...group('main', 'c'), overflowAffinities }], replicaScheduling: byRoom };

  test('overflow groups fill in order and empty in reverse', () => {
    expect(place(overflowing, { replicas: 35 })).toEqual({ a: 5, b: 20, c: 10 });
    expect(place(overflowing, { replicas: 12, last: { a: 5, b: 20, c: 10 } })).toEqual({ b: 2, c: 10 });
  });

  test('an object without replicas does not overflow', () => {
    expect(place(overflowing)).toEqual({ c: 'whole' });
  });
});

describe('spread', () => {
  test.each([
    ['provider', [spread('cluster', 2, 2), spread('provider', 1, 1)], ['a', 'c']],
    ['zones, of which one cluster may span several', [spread('cluster', 1, 1), spread('zone', 2, 2)], ['a']],
    ['label', [spread('cluster', 2, 2), { spreadByLabel: 'env', minGroups: 2 }], ['a', 'c']],
    ['no more regions than it needs', [spread('cluster', 1, 3), spread('region', 1, 2)], ['a', 'b']],
    ['no maximum', [spread('cluster', 2), spread('region', 1)], ['a', 'b', 'c']],
  ])('by %s', (_, spreadConstraints, expected) => {
    expect(clusters({ spreadConstraints }, { replicas: 1 })).toEqual(expected);
  });

  test('a lost cluster is replaced, and the others stay', () => {
    const request = { replicas: 1, last: { b: 'whole', c: 'whole' }, excluded: ['b'] };
    expect(clusters({ spreadConstraints: [spread('cluster', 2, 2)] }, request)).toEqual(['a', 'c']);
  });

  test('a workload that outgrows its one cluster moves to a larger', () => {
    const rules = { spreadConstraints: [spread('cluster', 1, 1)], replicaScheduling: aggregated };
    expect(place(rules, { replicas: 30, last: { c: 5 } })).toEqual({ a: 30 });
  });

  test('static weights overrule it, and the reasoning says so', () => {
    const choice = decide({ spreadConstraints: [spread('cluster', 1, 1)], replicaScheduling: {} }, { replicas: 3 });
    expect(sharesOf(choice)).toEqual({ a: 1, b: 1, c: 1 });
    expect(choice.reasoning().steps[0]).toContain('static weights overrule them');
  });
});

describe('dividing', () => {
  const weights = { replicaScheduling: byWeights({ a: 2, b: 1 }) };
  const dynamic = { replicaScheduling: byRoom };

  test('170:110:60 from 1 to 50 and back', () => {
    const rules = { replicaScheduling: byWeights({ a: 170, b: 110, c: 60 }) };
    const up = [{}];
    for (let replicas = 1; replicas <= 50; replicas++) {
      const [last, next] = [up.at(-1), place(rules, { replicas, last: up.at(-1) })];
      expect(
        Object.keys(next)
          .map((name) => next[name] - (last[name] ?? 0))
          .filter(Boolean),
      ).toEqual([1]);
      up.push(next);
    }
    expect(up[50]).toEqual({ a: 25, b: 16, c: 9 });
    for (let replicas = 49; replicas > 0; replicas--) {
      expect(place(rules, { replicas, last: up[replicas + 1] })).toEqual(up[replicas]);
    }
  });

  test('a cluster that is down keeps its replicas, and its static share', () => {
    const request = { changes: { a: down }, replicas: 9, last: { a: 4, b: 2 } };
    expect(place(weights, request)).toEqual({ a: 6, b: 3 });
    expect(place(dynamic, request)).toEqual({ a: 4, b: 4, c: 1 });
  });

  test('an avoided cluster gets only what the others cannot take, but a plain copy again', () => {
    expect(place(weights, { avoided: ['a'], replicas: 3 })).toEqual({ b: 3 });
    expect(place(dynamic, { avoided: ['a'], replicas: 32 })).toEqual({ a: 2, b: 20, c: 10 });
    expect(clusters({ spreadConstraints: [spread('cluster', 1, 2)] }, { avoided: ['a'] })).toEqual(['b', 'c']);
    expect(clusters({}, { avoided: ['a'] })).toEqual(['a', 'b', 'c']);
  });

  test('afresh counts the room that the workload itself takes up', () => {
    const request = { replicas: 10, last: { c: 10 }, rooms: { a: 10, c: 0 } };
    expect(place(dynamic, request)).toEqual({ c: 10 });
    expect(place(dynamic, { ...request, fromScratch: true })).toEqual({ a: 5, c: 5 });
  });

  test('zero replicas need no room, and stay where the workload is', () => {
    expect(place(dynamic, { replicas: 0, rooms: {} })).toEqual({ a: 0, b: 0, c: 0 });
    expect(place(dynamic, { replicas: 0, last: { b: 3 } })).toEqual({ b: 0 });
  });

  test('a kind without replicas goes whole to every eligible cluster, and no room is asked for', () => {
    const room = () => expect.unreachable();
    for (const rules of [weights, dynamic])
      expect(place(rules, { room })).toEqual({ a: 'whole', b: 'whole', c: 'whole' });
  });
});

describe('reasons', () => {
  test.each([
    [{ clusterAffinity: { labelSelector: { matchLabels: { env: 'prd' } } } }, 'no cluster has the label env=prd'],
    [{ clusterAffinity: { clusterNames: ['b'] } }, 'no matching cluster can take it (b: it is drained)'],
    [{ replicaScheduling: byRoom }, 'the eligible clusters have room for 50 of 60 replicas'],
    [{ spreadConstraints: [spread('cluster', 3)] }, 'spreadConstraints ask for 3 clusters, and only 2 can take it'],
    [
      { spreadConstraints: [spread('provider', 2)] },
      'spreadConstraints ask for 2 providers, and the eligible clusters have only aws',
    ],
    [
      { spreadConstraints: [spread('cluster', 2), spread('region', 1, 1)] },
      'no set of clusters meets spreadConstraints (at least 2 clusters, 1 region)',
    ],
  ])('nothing fits %j', (rules, reason) => expect(place(rules, { replicas: 60, excluded: ['b'] })).toBe(reason));

  test('each cluster has its own, and the arithmetic is shown', () => {
    const rules = {
      clusterAffinity: { labelSelector: { matchLabels: { env: 'prod' } } },
      replicaScheduling: byWeights({ a: 1, b: 3 }),
    };
    const request = { replicas: 9, changes: { d: fleet.a } };
    expect(why(rules, request)).toEqual({
      a: 'weight 1 gives it 2 of 9 replicas',
      b: 'weight 3 gives it 7 of 9 replicas',
      c: 'it has the label env=staging, and the policy wants a cluster that has the label env=prod',
      d: 'staticWeightList gives it no weight',
    });
    expect(decide(rules, request).reasoning().steps).toEqual([
      '9 replicas divided by static weight:',
      '  a: 9 × 1/4 = 2.25, rounded to 2',
      '  b: 9 × 3/4 = 6.75, rounded to 7',
    ]);
  });

  test('a spread names the rule that left a cluster out', () => {
    const rules = { spreadConstraints: [spread('cluster', 1, 1), spread('region', 1, 1)] };
    expect(why(rules, { replicas: 1, changes: { d: {} } })).toEqual({
      a: 'spreadConstraints select it',
      b: 'spreadConstraints allow 1 cluster, and it has room for 20 where those chosen have room for 40 or more',
      c: 'its region is us, and spreadConstraints are met with 1 region (eu)',
      d: 'it has no region, which spreadConstraints go by',
    });
  });
});
