import { describe, expect, test } from 'vitest';
import { contextFor } from '../context.ts';
import { key, on, placing, policy, template } from '../world.fixture.ts';
import { everywhere, Rolling, selectors, settings, staging, web } from './rolling.fixture.ts';
import { rolloutStatus } from './status.ts';

test('a stage starts when the one before is healthy at this revision and has soaked', () => {
  const world = Rolling.at({ canary: { soakSeconds: 60 } })
    .store(web('v2'))
    .store(settings('v2'));
  expect(world.pass(100).images()).toBe('v1 v1 v2');
  expect(world.well('c').pass(59).images()).toBe('v1 v1 v2');
  expect(world.released(settings('')).a.data.value).toBe('v1');
  expect(world.report('Progressing', 'c').well('c').pass(59).images()).toBe('v1 v1 v2');
  expect(world.pass(1).images()).toBe('v2 v2 v2');
  expect(world.released(settings('')).a.data.value).toBe('v2');
  expect(world.well('a', 'b').rollout).toMatchObject({
    phase: 'Complete',
    good: 2,
    history: [{}, { changed: { count: 2 } }],
  });
});

test('the first revision is staged, and pauses if it fails', () => {
  const world = new Rolling().store(staging()).store(everywhere).store(web('v1'));
  expect(world.report('Degraded', 'c').pass(3600).images()).toBe('- - v1');
  expect(world.rollout.phase).toBe('Failed');
  expect(world.well('c').images()).toBe('- - v1');
  expect(world.order('resume').images()).toBe('v1 v1 v1');
});

test('a policy that comes with a change leaves later stages as they are', () => {
  const world = new Rolling().store(everywhere).store(web('v1')).well('a', 'b', 'c').store(staging()).store(web('v2'));
  expect(world.images()).toBe('v1 v1 v2');
  expect(world.work('a', web('')).generation).toBe(1);
});

test('single writes form one revision once they have settled', () => {
  const single = { atomic: false };
  const world = Rolling.at().store(web('v2'), single).pass(2).store(settings('v2'), single).pass(2);
  expect(world.images()).toBe('v1 v1 v1');
  expect(world.pass(1).images()).toBe('v1 v1 v2');
  expect(world.rollout.history.map(({ changed }) => changed.count)).toEqual([2, 2]);
  expect(Rolling.at().store(web('v2'), single).pass(1).store(web('v1'), single).pass(9).rollout.history).toHaveLength(
    1,
  );
});

describe('a failure', () => {
  test.each([
    ['that is final', (world) => world.report('Degraded', 'c')],
    ['by the deadline', (world) => world.report('Progressing', 'c').pass(600)],
  ])('%s rolls back, writes to no later stage, and does not start again by itself', (_, fail) => {
    const world = Rolling.at();
    const untouched = world.work('a', web(''));
    fail(world.store(web('bad')).store(template('new')));
    expect(world.images()).toBe('v1 v1 v1');
    expect(world.objectsOn('c')).toEqual(['ConfigMap/settings', 'Deployment/web']);
    expect(world.wait('a', web('')).reason).toMatch(/^revision 2 of RolloutPolicy.shop.web was rolled back: .*on c/);

    world
      .well('c')
      .store(web('bad'))
      .store(staging({ settleSeconds: 1 }))
      .join('d', { env: 'staging' });
    expect(
      world
        .store(placing({}, { resourceSelectors: selectors, priority: 1 }))
        .pass(3600)
        .images(),
    ).toBe('v1 v1 v1 v1');
    expect(world.work('a', web(''))).toEqual(untouched);
    expect(world.store(web('v3')).images()).toBe('v1 v1 v3 v3');
  });

  test('in a later stage takes the earlier ones back too, and the good content then needs no stages', () => {
    const world = Rolling.at().store(web('bad')).well('c').report('Degraded', 'a');
    expect(world.images()).toBe('v1 v1 v1');
    expect(world.well('a', 'b', 'c').store(web('v1')).rollout).toMatchObject({ phase: 'Complete', good: 3 });
  });

  test('is restoring until the agents that can be reached have taken the good revision', () => {
    const restoring = (world) => rolloutStatus(contextFor(world.draft, world.now), staging(), world.rollout).restoring;
    const failed = () => Rolling.at().store(web('bad')).report('Degraded', 'c');
    expect(restoring(failed())).toBe(true);
    expect(restoring(failed().report('Progressing', 'c'))).toBeUndefined();
    expect(restoring(failed().setReady('Unknown', 'c'))).toBeUndefined();
  });

  test('pauses under onFailure: Pause, until it is undone', () => {
    const world = Rolling.at({ onFailure: 'Pause' }).store(web('bad')).report('Degraded', 'c');
    expect(world.pass(3600).images()).toBe('v1 v1 bad');
    expect(world.order('undo').images()).toBe('v1 v1 v1');
  });

  test('of an override is one too', () => {
    const plaintext = [{ path: '/absent/field', operator: 'replace', value: 1 }];
    const spec = { resourceSelectors: selectors.slice(0, 1), overrideRules: [{ overriders: { plaintext } }] };
    const world = Rolling.at()
      .store({ ...policy('o'), kind: 'OverridePolicy', spec })
      .store(settings('v2'));
    expect(world.rollout.phase).toBe('RolledBack');
    expect(world.released(settings('')).c.data.value).toBe('v1');
  });

  test('brings back what the revision removed, which a later revision removes again', () => {
    const world = Rolling.at().remove(settings('')).store(web('bad'));
    expect(world.clusters(settings(''))).toEqual(['a', 'b']);
    expect(world.report('Degraded', 'c').clusters(settings(''))).toEqual(['a', 'b', 'c']);
    expect(world.store(web('v3')).well('c').well('a', 'b').clusters(settings(''))).toEqual([]);
    expect(world.order('undo').clusters(settings(''))).toEqual(['a', 'b', 'c']);
    expect(world.forget(staging()).clusters(settings(''))).toEqual(['a', 'b', 'c']);
    expect(world.store(web('v4')).clusters(settings(''))).toEqual([]);
  });

  test('restores a template that came under the policy with the change, and removes none that was adopted', () => {
    const narrow = { resourceSelectors: selectors.slice(0, 1) };
    const world = Rolling.at(narrow)
      .store(staging())
      .store(settings('bad'))
      .store(template('adopted'), { adopt: ['a', 'b', 'c'] });
    world.report('Degraded', 'c');
    expect(world.released(settings('')).c.data.value).toBe('v1');
    expect(world.work('c', template('adopted')).tombstone.keep).toBeDefined();
  });
});

test('maxConcurrency and a manual approval are honoured, and clusters in no stage go last', () => {
  const world = Rolling.at({ prod: { approval: 'Manual', maxConcurrency: '25%' } })
    .join('d')
    .well('d')
    .store(web('v2'));
  expect(() => world.order('approve')).toThrow('has no stage that waits');
  expect(world.well('c').pass(3600).rollout.phase).toBe('AwaitingApproval');
  expect(world.order('approve').images()).toBe('v2 v1 v2 v1');
  expect(world.well('a').images()).toBe('v2 v2 v2 v1');
  expect(world.well('b').images()).toBe('v2 v2 v2 v2');
});

test('approving all stages skips approvals and soaks, for one revision, but not health', () => {
  const world = Rolling.at({ canary: { soakSeconds: 60 }, prod: { approval: 'Manual' } }).store(web('v2'), {
    atomic: false,
  });
  expect(world.order('approve', { allStages: true }).images()).toBe('v1 v1 v2');
  expect(world.well('c').images()).toBe('v2 v2 v2');
  expect(world.well('a', 'b').store(web('v3')).well('c').pass(60).rollout.phase).toBe('AwaitingApproval');
});

test('an unreachable cluster pauses its stage without using up the deadline, unless it is allowed for', () => {
  const world = Rolling.at().setReady('Unknown', 'c').store(web('v2')).pass(3600);
  expect([world.images(), world.rollout.phase]).toEqual(['v1 v1 v1', 'Blocked']);
  expect(world.setReady('True', 'c').images()).toBe('v1 v1 v2');
  const lenient = Rolling.at({ prod: { maxUnreachable: 1 } })
    .setReady('False', 'a')
    .store(web('v2'))
    .well('c')
    .well('b');
  expect([lenient.images(), lenient.rollout.phase]).toEqual(['v2 v2 v2', 'Complete']);
});

test('a pause and a suspension stop the deadline', () => {
  const world = Rolling.at().store(web('v2')).pass(400).order('pause').pass(3600).order('resume').pass(100);
  world.draft.put('suspensions', { scope: 'all', name: '', since: 0 });
  expect(world.pass(3600).rollout.phase).toBe('Blocked');
  world.draft.delete('suspensions', 'all/');
  expect(world.pass(99).images()).toBe('v1 v1 v2');
  expect(world.pass(1).images()).toBe('v1 v1 v1');
});

test('a newer revision supersedes one in flight, and a failure goes back past both', () => {
  const world = Rolling.at({ prod: { maxConcurrency: 1 } })
    .store(web('v2'))
    .well('c')
    .store(web('v3'));
  expect(world.well('a').images()).toBe('v2 v1 v3');
  expect(world.report('Degraded', 'c').images()).toBe('v1 v1 v1');
  expect(world.rollout.history.map(({ state }) => state)).toEqual(['Complete', 'Superseded', 'RolledBack']);
});

test('a cluster that joins midway gets the last good revision until its stage comes', () => {
  const world = Rolling.at().store(web('v2')).join('d', { env: 'prod' });
  expect(world.images()).toBe('v1 v1 v2 v1');
  expect(world.well('c').images()).toBe('v2 v2 v2 v2');
});

test('shares of replicas, and the loss of a cluster, are staged', () => {
  const replicaScheduling = { replicaSchedulingType: 'Divided' };
  const world = Rolling.at({}, placing({ replicaScheduling }))
    .store(web('v1', { replicas: 3 }))
    .well('c')
    .well('a', 'b');
  expect(world.store(web('v1', { replicas: 9 })).replicas()).toEqual({ a: 1, b: 1, c: 3 });
  expect(world.report('Degraded', 'c').replicas()).toEqual({ a: 1, b: 1, c: 1 });
  expect(world.store(placing({ replicaScheduling, ...on('c') })).replicas()).toEqual({ a: 1, b: 1, c: 9 });
  expect(world.well('c').replicas()).toEqual({ c: 9 });
});

test('a failover does not wait for an approval', () => {
  const clusterAffinities = ['a', 'b'].map((name) => ({ affinityName: name, clusterNames: [name] }));
  const world = Rolling.at(
    { prod: { approval: 'Manual' } },
    placing({ clusterAffinities }, { failover: { cluster: {} } }),
  );
  world.store(web('v2')).taint('a', { key: 'gone', effect: 'NoExecute' });
  expect(world.well('b').images()).toBe('- v1 -');
});

test('undo goes back to a good revision, within a bounded history', () => {
  const world = Rolling.at();
  for (let number = 2; number <= 14; number++)
    world
      .store(web(`v${number}`))
      .well('c')
      .well('a', 'b');
  expect(world.rollout.history).toHaveLength(10);
  expect(world.draft.get('staged', key(web(''))).snapshots.length).toBeLessThanOrEqual(12);
  expect(() => world.order('undo', { toRevision: 2 })).toThrow('has no good revision 2');
  expect(world.order('undo').images()).toBe('v13 v13 v13');
  expect(world.order('undo').images()).toBe('v12 v12 v12');
  expect(world.order('undo', { toRevision: 5 }).images()).toBe('v5 v5 v5');
  expect(world.order('resume').images()).toBe('v5 v5 v14');
});
