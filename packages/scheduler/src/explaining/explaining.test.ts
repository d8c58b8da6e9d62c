import { refOf, taintKeys } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { contextFor } from '../context.ts';
import { deployment, key, on, placing, policy, template, World } from '../world.fixture.ts';
import { explainPolicy } from './policy.ts';
import { explainTemplate } from './template.ts';
import { describeUnknown } from './unknown.ts';

const worldWith = (...bodies) => bodies.reduce((world, body) => world.store(body), new World());

function explained(world, body) {
  world.schedule();
  const context = contextFor(world.draft, world.now);
  const explanation = body.kind.endsWith('Policy')
    ? explainPolicy(context, world.draft.get('objects', key(body)))
    : explainTemplate(context, key(body));
  expect(world.draft.changes(), 'explaining stores nothing').toEqual([]);
  return explanation;
}

const reasons = (world, body) =>
  Object.fromEntries(
    explained(world, body).clusters.map((one) => [one.cluster, `${one.chosen ? '+' : '-'} ${one.reasons.join('; ')}`]),
  );
const verdicts = (world, body) =>
  explained(world, body).policies.map((one) => `${one.policy.name} ${one.outcome}: ${one.reason}`);
const steps = (world, body) =>
  explained(world, body).placements[0].steps.flatMap(({ text, figures }) => [
    text,
    ...figures.map((figure) => `${figure.cluster}: ${figure.text}`),
  ]);

const divided = (weightPreference) => ({
  replicaScheduling: { replicaSchedulingType: 'Divided', replicaDivisionPreference: 'Weighted', weightPreference },
});
const overriding = (name, ...overrideRules) => ({ ...policy(name), kind: 'OverridePolicy', spec: { overrideRules } });
const labelling = (value) => ({ labelsOverrider: [{ operator: 'add', value }] });

describe('policies', () => {
  test('the claimant comes first, and each loser says why it lost', () => {
    const applying = (name, selector) => ({
      ...policy(name),
      apiVersion: 'flotilla.dev/v1alpha1',
      kind: 'ApplyPolicy',
      spec: { resourceSelectors: policy(name, { selector }).spec.resourceSelectors, strategy: 'Update' },
    });
    const world = worldWith(template(), policy('wide', { clusterWide: true }), policy('low'));
    world.store(policy('named', { selector: { name: 'web' } }, { priority: 2 }));
    world
      .store(applying('any', {}))
      .store(applying('own', { name: 'web' }))
      .schedule();
    world.store(policy('late', {}, { priority: 9 }));

    expect(verdicts(world, template())).toEqual([
      'named Claims: it selects the object by name, with priority 2',
      expect.stringMatching(/^late Lost: it ranks higher, .* does not preempt .*priority 9/),
      'low Lost: its priority is lower (it selects the object by its kind)',
      expect.stringMatching(/^wide Lost: a namespaced policy comes before/),
      'own Governs: strategy Update',
      expect.stringMatching(/^any Lost: its selector is less precise/),
    ]);
    expect(explained(world, policy('low')).templates).toMatchObject([{ outcome: 'Lost', winner: { name: 'named' } }]);
  });

  test('a lazy policy says what waits', () => {
    const lazy = (...clusterNames) => policy('lazy', { clusterNames }, { activationPreference: 'Lazy' });
    const world = worldWith(template(), lazy('a'));
    expect(verdicts(world, template())[0]).toContain('takes effect when the object next changes');
    expect(reasons(world, template()).a).toBe('- the lazy policy has not taken effect');

    expect(verdicts(world.store(template()), template())[0]).not.toContain('lazy,');
    expect(verdicts(world.store(lazy('b')), template())[0]).toContain('its newer terms wait');
    expect(reasons(world, template())).toMatchObject({ a: '+ it matches the placement' });
  });

  test('a change that is not yet scheduled is explained as it will be decided', () => {
    const world = worldWith(template(), policy('p', { clusterNames: ['b'] }));
    const { policies, clusters } = explainTemplate(contextFor(world.draft), key(template()));
    expect(policies).toMatchObject([{ outcome: 'Claims' }]);
    expect(clusters.map(({ chosen }) => chosen)).toEqual([false, true, false]);
  });

  test('a policy tells where its templates are, and which clusters it fits or targets', () => {
    const prod = policy('p', { labelSelector: { matchLabels: { env: 'prod' } } });
    const rules = overriding('o', { targetCluster: { clusterNames: ['c'] }, overriders: labelling({ x: '1' }) });
    const world = worldWith(template(), prod, rules);
    expect(explained(world, prod).templates).toMatchObject([{ outcome: 'Claims', placedOn: ['a', 'b'] }]);
    expect(reasons(world, prod).c).toMatch(/^- it has the label env=staging/);
    expect(reasons(world, rules)).toMatchObject({
      a: expect.stringMatching(/^- /),
      c: '+ spec.overrideRules[0] targets it',
    });
  });
});

describe('clusters', () => {
  test('an orphaned copy names the policy that put it there, and the label that it lost', () => {
    const selecting = policy('p', { clusterNames: ['a'], selector: { labelSelector: { matchLabels: { x: '1' } } } });
    const world = worldWith(template('web', { x: '1' }), selecting);
    world.schedule();
    world.store(template());
    expect(reasons(world, template()).a).toBe('+ it keeps an orphaned copy, which PropagationPolicy/shop/p put there');
    expect(verdicts(world, template())).toEqual([expect.stringContaining('Orphaned: the policy no longer selects')]);
    expect(explained(world, template()).nearestMiss.differences).toEqual([expect.stringContaining('x=1')]);
  });

  test('each application that shares a template speaks for its own clusters', () => {
    const world = new World().store(template(), { applications: ['one', 'two'] });
    world.store(policy('one', { clusterNames: ['a'] }), { places: 'one' });
    world.store(policy('two', { clusterNames: ['b'] }), { places: 'two' });
    expect(verdicts(world, template())[1]).toBe('two Shares: it adds the clusters of the application two');
    const { b, c } = reasons(world, template());
    expect(b).toBe('+ for PropagationPolicy/shop/two of the application two, it matches the placement');
    expect(c).toMatch(/^- .*application one.*\(a\); .*application two.*\(b\)$/);
  });

  test('a drain is told on the cluster that is left and on the one that takes over, and afterwards', () => {
    const world = worldWith(deployment(), placing({ ...on('a', 'b'), ...divided() })).report('Healthy', 'a', 'b');
    world.taint('a', { key: taintKeys.draining, effect: 'NoSchedule' });
    expect(reasons(world, deployment())).toMatchObject({
      a: '- the cluster is drained; the object is moving from it to b',
      b: '+ an equal weight gives it 2 of 2 replicas; it takes over from a (the cluster is drained)',
    });
    world.report('Healthy', 'b').report('Healthy', 'a');
    expect(reasons(world, deployment()).a).toBe(
      '- the cluster is drained; a failover or a drain moved the object away',
    );
  });

  test('a placement that fits nothing any more keeps its clusters', () => {
    const world = worldWith(template(), policy('p', { clusterNames: ['a'] }));
    world.schedule();
    world.store(policy('p', { clusterNames: ['z'] }));
    expect(reasons(world, template()).a).toMatch(/^\+ it keeps the object, .*not among clusterNames \(z\)/);
  });
});

test('a steady dynamic division shows the shares, the room, and what a rebalance would make of them', () => {
  const web = deployment({ replicas: 6 });
  const world = worldWith(web, placing(divided({ dynamicWeight: 'AvailableReplicas' })));
  const room = (name, pods) => {
    const pools = [{ labels: {}, taints: [], resources: ['pods'], nodes: [{ name: 'node', free: [pods] }] }];
    world.draft.put('capacities', { name, hash: `${pods}`, pools });
  };
  room('a', 8);
  room('b', 4);
  expect(world.replicas(web)).toEqual({ a: 4, b: 2 });
  room('a', 0);
  room('b', 6);
  expect(steps(world, web)).toEqual([
    '6 replicas wanted, 6 placed: nothing moves',
    'the shares were set earlier, by the free room of that time',
    'shares and free room now',
    'a: has 4, and room for 0 more',
    'b: has 2, and room for 6 more',
    expect.stringMatching(/^c: has 0, .*capacity is unknown/),
    expect.stringMatching(/^a rebalance would/),
    'a: 6 × 4/12 = 2',
    'b: 6 × 8/12 = 4',
  ]);
  expect(reasons(world, web).c).toBe('- it has no room for a replica');
});

test('a backup group that serves says what is wrong with the first, or that it would do again', () => {
  const clusterAffinities = [
    { affinityName: 'primary', labelSelector: { matchLabels: { tier: 'gold' } } },
    { affinityName: 'backup', clusterNames: ['a'] },
  ];
  const world = worldWith(deployment(), placing({ clusterAffinities }));
  expect(steps(world, deployment())[0]).toBe('group primary: no cluster has the label tier=gold');
  world.join('d', { tier: 'gold' });
  expect(steps(world, deployment())[0]).toBe('group primary would do now, but only a rebalance moves it there');
});

describe('overrides', () => {
  test('each rule shows alike clusters once, those that it passes by, and where it fails', () => {
    const failing = { plaintext: [{ path: '/data/absent', operator: 'remove' }] };
    const rules = overriding(
      'o',
      { targetCluster: { exclude: ['c'] }, overriders: labelling({ tier: 'gold' }) },
      { targetCluster: { clusterNames: ['b'] }, overriders: failing },
      { overriders: {} },
    );
    const { overrides } = explained(worldWith(template(), policy('p'), rules), template());
    expect(overrides.map(({ effects }) => effects)).toMatchObject([
      [
        { clusters: ['a', 'b'], changes: [{ field: 'metadata.labels.tier', after: 'gold' }] },
        { clusters: ['c'], outcome: 'Skipped', reason: 'the policy lists it under exclude' },
      ],
      [
        { clusters: ['a', 'c'], outcome: 'Skipped' },
        { clusters: ['b'], outcome: 'Failed', reason: expect.stringMatching(/^plaintext\[0\] cannot remove/) },
      ],
      [
        { clusters: ['a', 'c'], changes: [] },
        { clusters: ['b'], reason: 'an earlier rule fails there' },
      ],
    ]);
  });

  test.each(['/stringData/password', '/data/key', '/metadata/annotations/copy', '/stringData/absent/below'])(
    'no value of a Secret shows through an override of %s',
    (path) => {
      const secret = { ...template(), kind: 'Secret', stringData: { password: 'hunter2' }, data: { key: btoa('old') } };
      secret.metadata.annotations = {};
      const rules = overriding('o', { overriders: { plaintext: [{ path, operator: 'add', value: btoa('new') }] } });
      const explanation = explained(worldWith(secret, policy('p', { selector: { kind: 'Secret' } }), rules), secret);
      expect(explanation.overrides[0].effects).toHaveLength(1);
      for (const value of ['hunter2', btoa('hunter2'), btoa('old'), btoa('new')])
        expect(JSON.stringify(explanation)).not.toContain(value);
    },
  );
});

describe('dependencies', () => {
  const web = deployment({ volumes: ['settings', 'absent'].map((name) => ({ name, configMap: { name } })) });
  const settings = template('settings');

  test('a workload lists what it brings and what the hub lacks, and a dependency names its workload', () => {
    const world = worldWith(web, settings, placing(on('a'), { propagateDeps: true }));
    expect(explained(world, web).dependencies).toMatchObject([
      { name: 'absent', onHub: false },
      { name: 'settings', onHub: true, brought: true, notSentTo: [] },
    ]);
    expect(reasons(world, settings)).toMatchObject({
      a: '+ the object is a dependency of Deployment/shop/web there',
      b: '- no workload there needs the object',
    });
    expect(explained(world, settings).nearestMiss).toBeUndefined();
  });

  test('without propagateDeps, both sides say that it is not sent', () => {
    const world = worldWith(web, settings, placing(on('a')));
    expect(explained(world, web).dependencies[1]).toMatchObject({ brought: false, notSentTo: ['a'] });
    expect(explained(world, settings).namedBy).toEqual([{ ...refOf(web), brings: false }]);
  });

  test('a workload that fits nowhere still has its dependencies', () => {
    const world = worldWith(web, settings, placing(on('z'), { propagateDeps: true }));
    expect(explained(world, web).dependencies.map(({ onHub }) => onHub)).toEqual([false, true]);
    expect(explained(world, settings).namedBy).toMatchObject([{ brings: true }]);
  });
});

describe('the nearest miss', () => {
  const web = template('web', { app: 'shop', tier: 'front' });
  const near = (selector, clusterWide = false) => policy('near', { selector, clusterWide });
  const labels = (labelSelector) => near({ labelSelector });

  test.each([
    [near({ name: 'wbe' }), 'it selects the name wbe, not web; is that a typo?'],
    [near({ kind: 'Configmap' }), 'it selects the kind Configmap, not ConfigMap; is that a typo?'],
    [near({ apiVersion: 'core/v1' }), "its apiVersion core/v1 is of another API group than the object's v1"],
    [near({ namespace: 'mall' }, true), 'it selects in the namespace mall, and the object is in the namespace shop'],
    [{ ...near({}), metadata: { name: 'near', namespace: 'mall' } }, expect.stringContaining('its own namespace mall')],
    [
      labels({ matchLabels: { app: 'shop', tier: 'back' } }),
      'it wants the label tier=back, and the object has tier=front',
    ],
    [labels({ matchLabels: { constructor: 'x' } }), expect.stringContaining('has no label constructor')],
    [
      labels({ matchExpressions: [{ key: 'app', operator: 'DoesNotExist' }] }),
      expect.stringContaining('rules out the label app'),
    ],
  ])('is the policy with the least amiss, and says just that (%#)', (closest, difference) => {
    const world = worldWith(web, placing(), policy('far', { selector: { name: 'database' } }), closest);
    const miss = { policy: refOf(closest), template: refOf(web), differences: [difference] };
    expect(explained(world, web).nearestMiss).toMatchObject(miss);
    expect(explained(world, closest).nearestMiss).toMatchObject(miss);
  });

  test('is absent when there is no policy', () => {
    expect(explained(worldWith(web), web)).toMatchObject({ policies: [], nearestMiss: undefined });
  });
});

test('an unknown name gets the namespaces that have it, and names like it', () => {
  const { draft } = worldWith(template('settings'));
  const sought = (namespace, name) => describeUnknown(draft, key({ ...template(), metadata: { namespace, name } }));
  expect(sought('default', 'settings')).toContain('add -n shop');
  expect(sought('shop', 'setings')).toContain('Did you mean ConfigMap/shop/settings?');
  expect(sought('shop', 'other')).toBe('The hub has no ConfigMap/shop/other.');
});

describe('under a rollout', () => {
  const stages = [
    { name: 'canary', targetCluster: { clusterNames: ['c'] } },
    { name: 'prod', targetCluster: { clusterNames: ['b', 'c'] } },
  ];
  const staging = (name) => ({
    ...policy(name),
    apiVersion: 'flotilla.dev/v1alpha1',
    kind: 'RolloutPolicy',
    spec: { resourceSelectors: policy(name).spec.resourceSelectors, stages },
  });
  const staged = () =>
    worldWith(template(), policy('all'))
      .report('Healthy', 'a', 'b', 'c')
      .store(staging('one'))
      .store(staging('two'))
      .pass(0);

  test('a cluster with an earlier revision is not said to have the present content', () => {
    const world = staged().store(overriding('mark', { overriders: labelling({ marked: 'yes' }) }));
    expect(verdicts(world, template()).slice(1)).toEqual([
      expect.stringMatching(/^one Stages: changes go to canary, then prod\. Stage canary/),
      expect.stringMatching(/^two Lost: its name comes later/),
    ]);
    expect(reasons(world, template()).b).toContain('a rollout keeps it at revision 1');
    expect(reasons(world, template()).c).not.toContain('rollout');
    const { effects } = explained(world, template()).overrides[0];
    expect(effects.map(({ clusters, waiting }) => [clusters, waiting])).toEqual([
      [['a', 'b'], true],
      [['c'], undefined],
    ]);
  });

  test('the policy tells its templates, deleted ones too, and the stage of each cluster', () => {
    const world = staged().remove(template());
    expect(explained(world, staging('one')).templates).toMatchObject([{ outcome: 'Stages' }]);
    expect(reasons(world, staging('one'))).toEqual({
      a: expect.stringMatching(/^- it is in no stage, so it goes last; for canary, it is not among/),
      b: '+ it is in stage 2, prod',
      c: '+ it is in stage 1, canary',
    });
  });
});
