import { describe, expect, test } from 'vitest';
import { contextFor } from '../context.ts';
import { drain } from '../failover/failover.fixture.ts';
import { deployment, key, on, placing, policy } from '../world.fixture.ts';
import { env, everywhere, Rolling, selectors, settings, staging, web } from './rolling.fixture.ts';
import { rolloutStatus } from './status.ts';

const replicaScheduling = { replicaSchedulingType: 'Divided' };
const failover = { application: { decisionConditions: { tolerationSeconds: 300 } } };
const divided = placing({ replicaScheduling }, { resourceSelectors: selectors, failover, propagateDeps: true });
const six = (image) => web(image, { replicas: 6 });
const dividedAt = (options?) =>
  Rolling.at(options, divided).store(six('v1')).well('c').well('a', 'b').well('a', 'b', 'c');
const manual = { prod: { approval: 'Manual' } };
const statusOf = (world, options?) =>
  rolloutStatus(contextFor(world.draft, world.now), staging(options), world.rollout, true);

function override(image, targetCluster) {
  const plaintext = [{ path: '/spec/template/spec/containers/0/image', operator: 'replace', value: image }];
  const spec = {
    resourceSelectors: selectors.slice(0, 1),
    overrideRules: [{ targetCluster, overriders: { plaintext } }],
  };
  return { ...policy('image'), kind: 'OverridePolicy', spec };
}

/** Adds to what the agent has reported of the Deployment. */
function observe(world, cluster, facts) {
  const work = world.work(cluster, web(''));
  world.draft.put('works', { ...work, report: { ...work.report, observed: { ...work.report.observed, ...facts } } });
  return world;
}

describe('a canary that loses its copy', () => {
  test('to application failover fails the revision, and keeps its share of the good one', () => {
    const world = dividedAt().store(six('bad')).report('Progressing', 'c').pass(299);
    expect(world.rollout.phase).toBe('Progressing');
    expect(world.pass(1).rollout).toMatchObject({ phase: 'RolledBack', message: expect.stringContaining('failover') });
    expect([world.images(), world.replicas()]).toEqual(['v1 v1 v1', { a: 2, b: 2, c: 2 }]);
    expect(world.report('Progressing', 'c').pass(300).well('a', 'b').images()).toBe('v1 v1 -');
  });

  test.each([
    ['a drain', (world) => world.taint('c', ...drain)],
    ['an unjoin', (world) => world.draft.put('members', { name: 'c', id: 'c', leaving: 'purge' })],
  ])('to %s fails the revision', (_, lose) => {
    const world = dividedAt().store(six('bad')).report('Progressing', 'c');
    lose(world);
    expect(world.rollout).toMatchObject({ phase: 'RolledBack', message: expect.stringContaining('c lost') });
    expect(world.well('a', 'b', 'c').pass(3600).images()).toBe('v1 v1 -');
  });

  test('to other content, by a change of its labels, fails the revision', () => {
    const world = Rolling.at().store(override('pinned', { labelSelector: { matchLabels: { pin: 'yes' } } }));
    world.pass(0).store(web('bad')).report('Progressing', 'c').join('c', { env: 'staging', pin: 'yes' }).well('c');
    expect([world.rollout.phase, world.images()]).toEqual(['RolledBack', 'v1 v1 pinned']);
  });

  test('to other content while it soaks blocks the stage, until someone accepts that', () => {
    const world = Rolling.at({ canary: { soakSeconds: 60 } }).store(
      override('pinned', { labelSelector: { matchLabels: { pin: 'yes' } } }),
    );
    world.pass(0).store(web('v2')).well('c').join('c', { env: 'staging', pin: 'yes' }).well('c').pass(3600);
    expect([world.rollout.phase, world.images()]).toEqual(['Blocked', 'v1 v1 pinned']);
    expect(world.order('resume').pass(60).images()).toBe('v2 v2 pinned');
  });

  test('while it soaks blocks the stage, although its ConfigMap is still there', () => {
    const world = dividedAt({ canary: { soakSeconds: 60 } })
      .pass(60)
      .well('a', 'b')
      .store(six('v2'))
      .well('c');
    world
      .taint('c', ...drain)
      .well('a', 'b', 'c')
      .well('a', 'b', 'c')
      .pass(3600);
    expect([world.rollout.phase, world.images()]).toEqual(['Blocked', 'v1 v1 -']);
  });

  test('before the revision blocks it, until it has one again', () => {
    const world = dividedAt()
      .taint('c', ...drain)
      .well('a', 'b', 'c')
      .well('a', 'b', 'c')
      .store(six('bad'));
    expect([world.well('a', 'b', 'c').rollout.phase, world.images()]).toEqual(['Blocked', 'v1 v1 -']);
  });

  test('is no failure in the last stage', () => {
    const world = dividedAt()
      .store(six('v2'))
      .well('c')
      .taint('a', ...drain);
    expect(world.well('b', 'c').well('a', 'b', 'c').rollout.phase).toBe('Complete');
  });
});

describe('a copy is no evidence', () => {
  test('while it is suspended, and no soak runs', () => {
    const world = Rolling.at({ canary: { soakSeconds: 60 } })
      .store(web('bad'))
      .report('Progressing', 'c');
    world.draft.put('suspensions', { scope: 'cluster', name: 'c', since: 0 });
    expect(world.well('c').pass(3600).rollout).toMatchObject({
      phase: 'Blocked',
      progress: { healthySince: undefined },
    });
    expect(world.images()).toBe('v1 v1 bad');
  });

  test.each([
    ['while it is changed by hand', { drift: [{ field: 'spec.replicas' }] }],
    ['while its cluster drops a field', { notKept: [{ field: 'spec.template.spec.hostUsers', how: 'Dropped' }] }],
    ['while it runs only its old pods', { health: { status: 'Healthy', reason: 'It is paused', oldPodsOnly: true } }],
  ])('%s', (_, facts) => {
    const world = observe(
      Rolling.at({ canary: { soakSeconds: 60 } })
        .store(web('v2'))
        .well('c'),
      'c',
      facts,
    );
    expect([world.pass(3600).rollout.phase, world.images()]).toEqual(['Blocked', 'v1 v1 v2']);
    expect(world.well('c').pass(59).images()).toBe('v1 v1 v2');
    expect(world.pass(1).images()).toBe('v2 v2 v2');
  });

  test('while it is orphaned, and the canary goes back when its policy does come back', () => {
    const world = Rolling.at().store(web('bad')).report('Progressing', 'c').forget(everywhere).pass(10);
    expect(world.store(everywhere).pass(10).images()).toBe('v1 v1 bad');
    expect([world.pass(600).images(), world.rollout.good]).toEqual(['v1 v1 v1', 1]);
    const resumed = Rolling.at().store(web('bad')).report('Degraded', 'c').forget(everywhere).order('resume');
    expect(resumed.well('a', 'b', 'c').rollout).toMatchObject({ phase: 'Blocked', good: 1 });
  });
});

describe('a stage with no cluster', () => {
  const typo = { targetCluster: env('stagign') };

  test('keeps new content from later stages, until it has one', () => {
    const world = Rolling.at()
      .store(staging({ canary: typo }))
      .store(web('v2'))
      .pass(3600);
    expect([world.images(), world.rollout.message]).toEqual([
      'v1 v1 v1',
      expect.stringMatching(/^Stage canary has no/),
    ]);
    expect(world.store(staging()).images()).toBe('v1 v1 v2');
  });

  test('is skipped if it is optional, and holds up no removal', () => {
    const optional = { canary: { ...typo, optional: true } };
    const world = Rolling.at(optional).store(web('v2'));
    expect([world.images(), statusOf(world, optional).stages[0].state]).toEqual(['v2 v2 v1', 'Skipped']);
    expect(Rolling.at({ canary: typo }).remove(web('')).images()).toBe('- - v1');
  });

  test('is also one whose clusters are all away, or have none of the workloads, or only another application', () => {
    expect(
      Rolling.at({ canary: { maxUnreachable: 1 } })
        .setReady('Unknown', 'c')
        .store(web('v2'))
        .images(),
    ).toBe('v1 v1 v2');
    const prodOnly = new Rolling()
      .store(policy('all'))
      .store(settings('v1'))
      .store(placing(on('a')))
      .store(web('v1'));
    expect(prodOnly.well('a', 'b', 'c').store(staging()).pass(0).store(web('v2')).images()).toBe('v1 - -');

    const api = (image) => deployment({ name: 'api', image });
    const own = policy('api', { selector: { ...selectors[0], name: 'api' }, clusterNames: ['a'] });
    const world = Rolling.at()
      .store(own)
      .store(api('v1'), { applications: ['api'] })
      .well('a', 'b', 'c');
    expect([world.clusters(api('')), world.rollout.message]).toEqual([[], expect.stringContaining('application api')]);
  });
});

test('a canary that is scaled to zero tries nothing, but a workload may be scaled down or to zero everywhere', () => {
  const plaintext = [{ path: '/spec/replicas', operator: 'replace', value: 0 }];
  const none = override('', env('staging'));
  none.spec.overrideRules[0].overriders = { plaintext };
  const world = Rolling.at().store(none).well('c').store(web('bad')).well('c');
  expect([world.rollout.phase, world.images()]).toEqual(['Blocked', 'v1 v1 bad']);

  const idle = Rolling.at()
    .store(web('v2', { replicas: 0 }))
    .well('c')
    .well('a', 'b');
  expect([idle.rollout.phase, idle.images()]).toEqual(['Complete', 'v2 v2 v2']);
  const fewer = dividedAt()
    .store(web('v1', { replicas: 1 }))
    .well('c')
    .well('a', 'b', 'c')
    .well('a', 'b', 'c');
  expect([fewer.rollout.phase, Object.values(fewer.replicas())]).toEqual(['Complete', [1]]);
});

describe('last good', () => {
  test('is not what merely ran when the policy came, but a failure still goes back to that', () => {
    const world = new Rolling().store(everywhere).store(web('v1')).report('Progressing', 'a', 'b', 'c');
    expect(world.store(staging()).pass(3600).rollout).toMatchObject({ phase: 'Progressing' });
    expect(world.rollout.good).toBeUndefined();
    expect(world.store(web('bad')).report('Degraded', 'c').images()).toBe('v1 v1 v1');
  });

  test('is not content that no cluster has had, so those that come get it by stages', () => {
    const nowhere = placing({ clusterAffinity: { labelSelector: { matchLabels: { app: 'web' } } } });
    const world = new Rolling().store(staging()).store(nowhere).store(web('bad')).pass(1);
    expect([world.rollout.phase, world.rollout.good]).toEqual(['Blocked', undefined]);
    expect(world.join('a', { env: 'prod', app: 'web' }).images()).toBe('- - -');
    expect(world.join('c', { env: 'staging', app: 'web' }).images()).toBe('- - bad');
  });
});

test('a stage that a revision does not change passes on its standing record, and the approval says so', () => {
  const options = { ...manual, canary: { soakSeconds: 600 } };
  const world = Rolling.at(options).store(override('v2', env('prod')));
  expect(statusOf(world, options).awaiting).toMatchObject({
    revision: 2,
    stage: 'prod',
    unchangedStages: ['canary'],
    changes: [{ name: 'web', clusters: ['a', 'b'], diff: [{ before: 'v1', after: 'v2' }] }],
  });
  expect(world.rollout.message).toContain('canary is unchanged');
  expect(world.report('Degraded', 'c').rollout.phase).toBe('Blocked');
});

test('an edit of the stages takes no failing revision past its canary', () => {
  const world = Rolling.at().store(web('bad')).report('Progressing', 'c');
  expect(world.store(staging({ stages: staging().spec.stages.slice(1) })).images()).toBe('v1 v1 bad');
  expect(world.store(staging({ stages: staging().spec.stages.toReversed() })).images()).toBe('v1 v1 bad');
});

describe('single writes that never stop', () => {
  const edit = (world, seconds, write) => {
    for (let time = 0; time < seconds; time += 2) write(world, time).pass(2);
    return world;
  };

  test('form a revision all the same', () => {
    const world = edit(Rolling.at(), 16, (one, time) => one.store(settings(`${time}`), { atomic: false }));
    expect(world.rollout.history).toHaveLength(2);
  });

  test.each([
    ['another object', (world, time) => world.store(settings(`${time}`), { atomic: false })],
    ['another object, applied whole', (world, time) => world.store(settings(`${time}`))],
    [
      'the failing object',
      (world, time) => world.store(web('bad', { labels: { time: `${time}` } }), { atomic: false }),
    ],
  ])('to %s put off no rollback', (_, write) => {
    const world = Rolling.at({ progressDeadlineSeconds: 40 }).store(web('bad')).report('Progressing', 'c');
    expect(edit(world, 38, write).images()).toBe('v1 v1 bad');
    expect(edit(world, 2, (one) => write(one, 99)).images()).toBe('v1 v1 v1');
  });

  test('leave no later stage with a superseded revision that fails there', () => {
    const world = Rolling.at().store(web('v2')).well('c').well('b').store(web('v3')).report('Degraded', 'a');
    expect([world.images(), world.rollout.phase]).toEqual(['v1 v2 v3', 'Progressing']);
  });
});

describe('a move', () => {
  test('reaches the new cluster before it leaves the old, against the order of the stages and in an undo', () => {
    const world = Rolling.at(manual, placing(on('c'))).store(placing(on('a')));
    expect([world.well('c').rollout.phase, world.images()]).toEqual(['AwaitingApproval', '- - v1']);
    expect(world.order('approve').report('Progressing', 'a').images()).toBe('v1 - v1');
    expect(world.well('a').well('c').images()).toBe('v1 - -');
    expect(world.rollout.phase).toBe('Complete');
    expect(world.order('undo').images()).toBe('v1 - v1');
    expect(world.well('c').images()).toBe('- - v1');
  });

  test('of replicas adds them before it takes them away', () => {
    const weights = (a, c) => {
      const staticWeightList = Object.entries({ a, c }).map(([name, weight]) => ({
        targetCluster: { clusterNames: [name] },
        weight,
      }));
      const weighted = { replicaDivisionPreference: 'Weighted', weightPreference: { staticWeightList } };
      return placing({ replicaScheduling: { ...replicaScheduling, ...weighted } });
    };
    const world = new Rolling().store(weights(1, 2)).store(six('v1')).well('a', 'c').store(staging(manual)).pass(0);
    expect(world.store(weights(2, 1)).well('c').replicas()).toEqual({ a: 2, c: 4 });
    expect(world.order('approve').replicas()).toEqual({ a: 4, c: 4 });
    expect(world.well('a').replicas()).toEqual({ a: 4, c: 2 });
  });
});

describe('a rollback', () => {
  const jobs = [...selectors, { apiVersion: 'batch/v1', kind: 'Job' }];
  const hook = (image, name = 'migrate') => ({
    ...deployment({ name, image }),
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name, namespace: 'shop', annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } },
  });
  const released = () =>
    Rolling.at({ resourceSelectors: jobs }, placing({}, { resourceSelectors: jobs }))
      .store(hook('m1'))
      .well('c')
      .well('a', 'b');
  const failWeb = (world) => observe(world.report('Progressing', 'c'), 'c', { health: { reason: 'bad', final: true } });
  const hooks = (world, name?) =>
    world
      .clusters(hook('', name))
      .map((cluster) => world.released(hook('', name))[cluster].spec.template.spec.containers[0].image);

  test('runs no hook again, but a cluster that joins still installs', () => {
    const world = failWeb(released().store(hook('m2')).store(web('bad')));
    expect([world.images(), hooks(world)]).toEqual(['v1 v1 v1', ['m1', 'm1', 'm2']]);
    expect(world.join('d').released(hook('')).d.spec.template.spec.containers[0].image).toBe('m1');
    const undone = released().store(hook('m2')).well('c').well('a', 'b').order('undo');
    expect(hooks(undone)).toEqual(['m2', 'm2', 'm2']);
  });

  test('does not bring back a hook that the release had replaced by name', () => {
    const world = failWeb(released().remove(hook('m1')).store(hook('m2', 'migrate-2')).store(web('bad')));
    expect([world.rollout.phase, world.well('c').clusters(hook(''))]).toEqual(['RolledBack', ['a', 'b']]);
  });

  test('removes a hook that failed, so that another try runs it', () => {
    const world = released().store(hook('m2')).report('Degraded', 'c').well('c');
    expect(world.clusters(hook(''))).toEqual(['a', 'b']);
    expect(hooks(world.order('resume'))).toEqual(['m1', 'm1', 'm2']);
  });
});

describe('a deleted policy', () => {
  test.each([
    ['was rolled back', (world) => world.report('Degraded', 'c'), 'v1 v1 v1'],
    ['is not healthy on its canary', (world) => world.report('Progressing', 'c'), 'v1 v1 bad'],
  ])('keeps back what %s, until that content changes', (_, fail, images) => {
    const world = fail(Rolling.at().store(web('bad'))).forget(staging());
    expect(world.pass(3600).store(settings('v2')).images()).toBe(images);
    expect(world.released(settings('')).a.data.value).toBe('v2');
    expect(
      world
        .store(placing(on('a', 'b', 'c', 'd'), { resourceSelectors: selectors }))
        .join('d')
        .images(),
    ).toMatch(/^v1 v1 \w+ (v1|-)$/);
    expect([world.store(web('v3')).images(), world.rollout]).toEqual(['v3 v3 v3 v3', undefined]);
  });

  test('releases what only waited for an approval, and what is deleted with it', () => {
    expect(Rolling.at(manual).store(web('v2')).well('c').forget(staging()).images()).toBe('v2 v2 v2');
    const world = Rolling.at().remove(settings('')).well('c').well('a', 'b').order('undo');
    expect(world.forget(staging()).remove(web('')).objectsOn('a')).toEqual([]);
  });
});

test('a suspended copy is told which content waits for its stage, until it gets new content', () => {
  const awaited = (world) => world.draft.get('manifests', world.work('a', web('')).awaitedManifestId ?? '')?.manifest;
  const world = Rolling.at();
  world.draft.put('suspensions', { scope: 'all', name: '', since: 0 });
  expect(awaited(world.store(web('fix')))).toEqual(web('fix'));
  world.draft.delete('suspensions', 'all/');
  expect(awaited(world.store(web('v3')))).toEqual(web('v3'));
  expect(awaited(world.store(web('v4')))).toEqual(web('v3'));
  expect([awaited(world.well('c')), world.images()]).toEqual([undefined, 'v4 v4 v4']);
  expect(awaited(world.store(web('v5')))).toBeUndefined();
  expect(world.draft.find('manifests', 'template', key(web('')))).toHaveLength(2);
});
