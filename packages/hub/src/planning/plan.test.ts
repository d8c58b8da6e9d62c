import { diffResources, Fault, keyOf, refOf, sameJson } from '@flotilla/core';
import { expect, test } from 'vitest';
import { setBrake } from '../brake/holds.ts';
import { executeProposal } from './forecast.ts';
import { pickerFor, randomLabels, randomProposal } from './proposals.fixture.ts';
import { applyPlan, openPlan } from './saved.ts';
import { Simulation } from './simulation.fixture.ts';

const changesOf = ({ clusters }) =>
  clusters.flatMap(({ cluster, changes }) =>
    changes.map((change) => ({ place: `${cluster}/${keyOf(change)}`, ...change })),
  );

/** Each change between two sets of released content, as a plan would put it. */
function deedsBetween(before, after, state) {
  const places = [...new Set([...before.keys(), ...after.keys()])];
  const changed = places.filter((place) => !sameJson(before.get(place), after.get(place)));
  return Object.fromEntries(
    changed.map((place) => {
      const [was, is] = [before.get(place), after.get(place)];
      if (is) return [place, { action: was ? 'change' : 'create', diff: diffResources(was, is) }];
      return [place, { action: state.get('works', place).tombstone.keep ? 'leave' : 'delete', diff: [] }];
    }),
  );
}

/** Plans a proposal, carries out the saved plan, and compares. Gives what the plan held. */
async function planAndApply(hub, proposal) {
  const { version } = hub.state;
  const plan = await hub.plan(proposal).catch((error) => (error instanceof Fault ? undefined : Promise.reject(error)));
  expect(hub.state.version).toBe(version);
  if (!plan) {
    expect(() => hub.commit((transaction) => executeProposal(transaction, proposal))).toThrow(Fault);
    return ['refused'];
  }
  hub.schedule();
  const before = hub.released();
  hub.commit((transaction) => applyPlan(transaction, openPlan(hub, plan.saved)));
  hub.schedule();

  const changes = changesOf(plan);
  const unheld = changes.filter(({ held, action }) => !held && action !== 'none');
  // What only waits for its successors is planned as what then happens.
  const nextAt = ({ place, ...ref }) => {
    const { removalOrder, successors } = hub.state.get('works', place) ?? {};
    return (removalOrder ?? successors) && hub.waitReasons.get(keyOf(ref)).get(place.split('/')[0]).next;
  };
  for (const change of unheld.filter(nextAt))
    expect(change.action).toMatch(nextAt(change) === 'removal' ? /delete|leave/ : 'change');
  const released = unheld.filter((change) => !nextAt(change));
  expect(Object.fromEntries(released.map(({ place, action, diff }) => [place, { action, diff }]))).toEqual(
    deedsBetween(before, hub.released(), hub.state),
  );
  for (const { place, held, ...ref } of changes.filter((change) => change.held))
    expect(hub.waitReasons.get(keyOf(ref)).get(place.split('/')[0])).toMatchObject(held);
  for (const template of plan.templates) {
    const targets = hub.state.get('bindings', keyOf(template))?.placements.flatMap((placement) => placement.targets);
    for (const { cluster, after } of template.moves.filter((move) => move.after !== undefined))
      expect(targets).toContainEqual({ cluster, replicas: after });
  }
  return [
    ...changes.map(({ action, held }) => held?.kind ?? action),
    ...plan.templates.flatMap(({ moves }) => moves.map(({ change }) => change)),
  ];
}

test('for random fleets and changes, the apply does what the plan predicts', { timeout: 300_000 }, async () => {
  const seen = new Set();
  for (let seed = 1; seed <= 50; seed++) {
    const [pick, hub] = [pickerFor(seed), new Simulation()];
    for (let index = pick(2, 3, 6) - 1; index >= 0; index--) hub.join(`m${index}`, randomLabels(pick));
    if (pick(true, false)) hub.commit(({ draft }) => setBrake(draft, { objects: 1, clusters: 1 }));
    for (let step = 0; step < 15; step++) {
      const outcomes = await planAndApply(hub, randomProposal(pick, hub.state)).catch((error) => {
        error.message = `With seed ${seed}, at step ${step}: ${error.message}`;
        throw error;
      });
      for (const outcome of outcomes) seen.add(outcome);
      // The scheduler has not had its turn after these reports, so the next plan starts with work pending.
      if (pick(true, true, false)) hub.report();
    }
  }
  const covered = [
    'create',
    'change',
    'delete',
    'leave',
    'scaled',
    'refused',
    'Suspended',
    'OverrideFailed',
    'Replacement',
    'Rollout',
    'Brake',
  ];
  expect([...seen]).toEqual(expect.arrayContaining(covered));
});

const settings = (name, value) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { value } });

function hubWith(...values) {
  const hub = new Simulation();
  hub.join('a', { env: 'prod' });
  const apply = (objects, options = { app: 'shop', to: 'env=prod' }) =>
    hub.commit((transaction) => executeProposal(transaction, { values: objects, options }));
  apply(values);
  return { hub, apply };
}

test('what the scheduler has yet to do is not put down to the change', async () => {
  const { hub } = hubWith(settings('one', '1'), settings('two', '1'));
  const plan = await hub.plan({ values: [settings('one', '2'), settings('three', '1')], options: { app: 'shop' } });
  expect(changesOf(plan).map(({ name, action }) => `${name} ${action}`)).toEqual(['one change', 'three create']);
});

test('a saved plan outlasts reports and unrelated changes, but not a new object that it would prune', async () => {
  const { hub, apply } = hubWith(settings('one', '1'));
  const { saved } = await hub.plan({ values: [settings('one', '2')], options: { app: 'shop', prune: true } });
  const tryIt = () => hub.commit((transaction) => applyPlan(transaction, openPlan(hub, saved)));
  hub.schedule();
  hub.report();
  hub.join('b', { env: 'staging' });
  apply([settings('other', '1')], { app: 'other', to: 'all' });

  apply([settings('late', '1')]);
  expect(tryIt).toThrow('ConfigMap/default/late has changed');
  hub.commit((transaction) =>
    executeProposal(transaction, { deletion: { objects: [{ ...refOf(settings('late', '')), namespace: 'default' }] } }),
  );
  expect(tryIt).not.toThrow();
});

test('a saved plan outlasts a wait that ends by itself', async () => {
  const { hub, apply } = hubWith(settings('one', '1'), settings('two', '1'));
  hub.schedule();
  apply([settings('two', '1')], { app: 'shop', prune: true });
  const plan = await hub.plan({ values: [settings('one', '2')], options: { app: 'shop' } });
  expect(changesOf(plan)).toMatchObject([{ action: 'create', held: { kind: 'Removing' } }]);
  hub.schedule();
  hub.report();
  expect(() => hub.commit((transaction) => applyPlan(transaction, openPlan(hub, plan.saved)))).not.toThrow();
});

test('a cluster that is down is not asked', async () => {
  const { hub } = hubWith(settings('one', '1'));
  hub.commit(({ draft }) => draft.put('memberStatuses', { name: 'a', ready: 'False', message: 'No route', since: 0 }));
  const [{ check }] = changesOf(await hub.plan({ values: [settings('one', '2')], options: {} }, {}));
  expect(check).toEqual({ result: 'not checked', reason: 'Unreachable', message: 'the cluster is down (No route)' });
});

test('a policy that replaces another in one apply takes over its copies', async () => {
  const placing = (name, cluster) => ({
    apiVersion: 'policy.karmada.io/v1alpha1',
    kind: 'PropagationPolicy',
    metadata: { name },
    spec: {
      resourceSelectors: [{ apiVersion: 'v1', kind: 'ConfigMap' }],
      placement: { clusterAffinity: { clusterNames: [cluster] } },
    },
  });
  const hub = new Simulation();
  for (const name of ['a', 'b']) hub.join(name, {});
  const files = (policy) => ({ values: [settings('one', '1'), policy], options: { app: 'shop', prune: true } });
  hub.commit((transaction) => executeProposal(transaction, files(placing('old', 'a'))));
  hub.schedule();
  expect(await planAndApply(hub, files(placing('new', 'b')))).toEqual(expect.arrayContaining(['delete', 'create']));
});
