import { expect, test } from 'vitest';
import { everything } from './affected.ts';
import { forSeeds } from './dividing/random.fixture.ts';
import { decideAll } from './round.ts';
import { deployment, key, placing, policy, template, World } from './world.fixture.ts';

const names = ['x', 'y', 'z'];
const both = [
  { apiVersion: 'apps/v1', kind: 'Deployment' },
  { apiVersion: 'v1', kind: 'ConfigMap' },
];
const byEnv = ({ pick }) => pick([{}, { labelSelector: { matchLabels: { env: 'prod' } } }, { exclude: ['a'] }]);

function randomWorkload(random, name) {
  const volumes = [{ configMap: { name: random.pick(names) } }];
  return deployment({ name, replicas: random.int(1, 12), image: `app:${random.int(1, 3)}`, volumes });
}

function randomPolicy(random, name, rules) {
  const selector = { ...both[0], name };
  const placement = { clusterAffinity: byEnv(random), ...random.pick(rules) };
  return policy(name, { selector }, { placement, propagateDeps: random.pick([true, false]) });
}

function randomOverride(random, name) {
  const overriders = { labelsOverrider: [{ operator: 'add', value: { by: name } }] };
  const spec = {
    resourceSelectors: [random.pick(both)],
    overrideRules: [{ targetCluster: byEnv(random), overriders }],
  };
  return { ...policy(name), kind: 'OverridePolicy', spec };
}

const weighted = (random) => ({
  replicaScheduling: {
    weightPreference: {
      staticWeightList: ['a', 'b', 'c', 'd', 'e'].map((name) => ({
        targetCluster: { clusterNames: [name] },
        weight: random.int(1, 3),
      })),
    },
  },
});
const twoOnly = { spreadConstraints: [{ spreadByField: 'cluster', minGroups: 1, maxGroups: 2 }] };
const templates = [...names.map((name) => deployment({ name })), ...names.map((name) => template(name))];

function confirmRemovals(world) {
  for (const work of world.draft.all('works').filter(({ brake }) => brake))
    world.draft.put('works', { ...work, brake: { verdict: 'confirmed' } });
}

/** Lets agents, approvals and confirmations run their course, and gives what each cluster ends up with. */
function outcome(world) {
  for (let turn = 0; turn < 6; turn++) {
    confirmRemovals(world);
    world.report('Healthy', ...world.draft.all('members').map(({ name }) => name)).pass(5);
  }
  return templates.map((body) => world.released(body));
}

test(
  'the order in which templates, policies, overrides and clusters arrive changes nothing',
  { timeout: 300_000 },
  () => {
    forSeeds(20, (random) => {
      // A spread keeps the clusters that it has, so it is tried on a fleet that is there from the start.
      const joins = random.chance(0.5) ? ['d', 'e'].map((name) => (world) => world.join(name, { env: 'prod' })) : [];
      const rules = [{}, weighted(random), joins.length > 0 ? {} : twoOnly];
      const objects = names.flatMap((name) => [
        template(name),
        randomWorkload(random, name),
        randomPolicy(random, name, rules),
        randomOverride(random, name),
      ]);
      const steps = [...joins, ...objects.map((body) => (world) => world.store(body))];
      const atOnce = outcome(steps.reduce((world, step) => step(world), new World()));
      const oneByOne = random.shuffle(steps).reduce((world, step) => step(world).pass(0), new World());
      expect(outcome(oneByOne)).toEqual(atOnce);
    });
  },
);

test(
  'whatever failed on the way, a rollout that is let through ends where no rollout would',
  { timeout: 300_000 },
  () => {
    const stages = [
      { name: 'canary', targetCluster: { clusterNames: ['c'] }, optional: true },
      { name: 'prod', maxConcurrency: 1 },
    ];
    const rollout = {
      ...policy('staged'),
      apiVersion: 'flotilla.dev/v1alpha1',
      kind: 'RolloutPolicy',
      spec: { resourceSelectors: both, stages },
    };
    forSeeds(Number(process.env.SEEDS ?? 12), (random) => {
      const [staged, plain] = [new World().store(rollout), new World()];
      for (let step = 0; step < 25; step++) {
        const name = random.pick(names);
        const made = [template(name, { step: `${step}` }), randomWorkload(random, name), randomWorkload(random, name)];
        const body = random.pick([
          ...made,
          randomPolicy(random, name, [{}, weighted(random)]),
          randomOverride(random, name),
        ]);
        const isDeleted = made.includes(body) && plain.draft.get('objects', key(body)) && random.int(1, 4) === 1;
        const how = { atomic: random.pick([true, false]), by: 'prune' };
        for (const world of [staged, plain])
          (isDeleted ? world.remove(body, how) : world.store(body, how)).pass(step % 5);
        if (step === 12) for (const world of [staged, plain]) world.join('d', { env: 'prod' });
        staged.report(
          random.pick(['Healthy', 'Healthy', 'Healthy', 'Degraded']),
          ...random.shuffle(['a', 'b', 'c']).slice(1),
        );
      }
      outcome(staged);
      const last = [template('last'), policy('last', { selector: { name: 'last' } })];
      for (const world of [staged, plain]) for (const body of last) world.store(body);
      expect(outcome(staged)).toEqual(outcome(plain));
    });
  },
);

test('an edit decides what it touches, and a heartbeat nothing', () => {
  const world = names.reduce((next, name) => next.store(deployment({ name })), new World().store(placing()));
  const decided = (change) => {
    world.schedule();
    world.waitReasons.clear();
    change().schedule();
    return [...world.waitReasons.keys()];
  };
  expect(decided(() => world.store(deployment({ name: 'x', replicas: 9 })))).toEqual([key(deployment({ name: 'x' }))]);
  expect(decided(() => world.setReady('True', 'a').setReady('False', 'b'))).toEqual([]);
});

test('a template that cannot be decided holds up no other', () => {
  const world = new World().store(placing({ clusterTolerations: 'broken' })).store(deployment());
  world.taint('a', { key: 'any', effect: 'NoExecute' }).store(policy('p')).store(template());
  const faulty = [];
  decideAll(world.draft, everything(world.draft), world.now, (which) => faulty.push(which));
  expect(faulty).toEqual([key(deployment())]);
  expect(world.draft.all('works').map((work) => work.template)).toEqual([key(template()), key(template())]);
});
