import { Fault, keyOf, mapAt, refOf } from '@flotilla/core';
import { contextFor, decide, startScheduler, storedWaitReasons } from '@flotilla/scheduler';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { applyObjects } from '../applications/apply.ts';
import { deleteObjects } from '../applications/delete.ts';
import { recoverStore } from '../backups/recovery.ts';
import { suspend } from '../operations/suspensions/suspend.ts';
import { executeProposal } from '../planning/forecast.ts';
import { pickerFor, randomLabels, randomProposal } from '../planning/proposals.fixture.ts';
import { Simulation } from '../planning/simulation.fixture.ts';
import { awaitScheduler, fleetStatus } from './fleet-status.ts';

const map = (name, data = {}) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'shop', name }, data });
const policy = (kind, spec) => ({
  apiVersion: 'policy.karmada.io/v1alpha1',
  kind,
  metadata: { namespace: 'shop', name: 'web' },
  spec: { resourceSelectors: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'web' }], ...spec },
});
const placing = (env, more = {}) =>
  policy('PropagationPolicy', { placement: { clusterAffinity: { labelSelector: { matchLabels: { env } } } }, ...more });
const labelling = policy('OverridePolicy', {
  overrideRules: [{ overriders: { labelsOverrider: [{ operator: 'add', value: { tier: 'one' } }] } }],
});
const request = { objects: [refOf(map('web'))] };

/** The real scheduler loop on a simulated catalog, which counts its commits. */
class Hub extends Simulation {
  commits = 0;
  errors = [];

  constructor() {
    super();
    this.subscribers.push({ changed: (changes) => (this.commits += Number(changes.length > 0)) });
  }

  lead() {
    const subscribe = (subscriber) => {
      this.subscribers.push(subscriber);
      return () => this.subscribers.splice(this.subscribers.indexOf(subscriber), 1);
    };
    const catalog = { current: this.state, subscribe, transact: async (write) => this.store(write) };
    const scheduler = startScheduler(catalog, { error: (text) => this.errors.push(text), warn: expect.unreachable });
    onTestFinished(() => scheduler.stop());
    return scheduler;
  }

  apply(...objects) {
    this.commit((transaction) => applyObjects(transaction, objects, {}));
  }

  relabel(name, labels) {
    this.commit(({ draft }) => {
      const cluster = draft.all('objects').find(({ body }) => body.metadata.name === name);
      draft.put('objects', { ...cluster, body: { ...cluster.body, metadata: { name, labels } } });
    });
  }

  placement(name = 'web', options = {}) {
    return fleetStatus(this.state, { objects: [refOf(map(name))] }, options).templates[0]?.placement;
  }
}

const pass = (ms = 2000) => vi.advanceTimersByTimeAsync(ms);

/** Has `web` applied on the cluster `a`. No policy selects `other`. */
async function running(more = {}) {
  const hub = new Hub();
  hub.join('a', { env: 'prod' });
  hub.join('b', { env: 'test' });
  const scheduler = hub.lead();
  hub.apply(map('web'), map('other'), placing('prod', more));
  await pass();
  hub.report();
  await pass();
  expect(hub.placement()).toBe('Scheduled');
  return { hub, scheduler };
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test.each([
  ['an edit', 'Unclaimed', (hub) => hub.apply(map('web', { new: 'value' }))],
  ['a change of policy', 'Unclaimed', (hub) => hub.apply(placing('test'))],
  ['an override', 'Unclaimed', (hub) => hub.apply(labelling)],
  ['a cluster label', 'Unclaimed', (hub) => hub.relabel('b', { env: 'prod' })],
  ['a cluster label that changes no decision', 'Unclaimed', (hub) => hub.relabel('a', { env: 'prod', new: 'yes' })],
  ['a cluster that joins', 'Unclaimed', (hub) => hub.join('c', { env: 'prod' })],
  ['a deletion', 'Unclaimed', (hub) => hub.commit((transaction) => deleteObjects(transaction, request))],
  ['a large apply', 'Scheduling', (hub) => hub.apply(...Array.from({ length: 201 }, (_, at) => map(`m${at}`)))],
  ['a suspension', 'Scheduling', (hub) => hub.commit((transaction) => suspend(transaction, { scope: 'all' }))],
  [
    'a store that went back',
    'Scheduling',
    (hub) => hub.store((draft) => recoverStore(draft, undefined, 0, Date.now())),
  ],
])('after %s, a template is Scheduling until a scheduler has decided it', async (_, unrelated, change) => {
  const { hub, scheduler } = await running();
  change(hub);
  expect([hub.placement(), hub.placement('other')]).toEqual(['Scheduling', unrelated]);
  await scheduler.stop();
  await pass();
  expect(hub.placement()).toBe('Scheduling');

  hub.lead();
  await pass();
  expect(hub.state.all('unobserved')).toEqual([]);
  expect(hub.placement()).not.toBe('Scheduling');
});

test('an edit takes three commits, also where its health is watched, and a hub at rest or a new leader none', async () => {
  const failover = { application: { decisionConditions: { tolerationSeconds: 300 } } };
  const { hub, scheduler } = await running({ failover, propagateDeps: true });
  hub.commits = 0;
  hub.apply(map('web', { new: 'value' }));
  await pass();
  hub.report();
  await pass(600_000);
  await scheduler.stop();
  hub.lead();
  await pass();
  expect(hub.commits).toBe(3);
});

test('a stream of changes to its cluster does not keep a reader from seeing a template scheduled', async () => {
  const { hub } = await running();
  // With this many templates on the cluster, the scheduler pauses between rounds.
  hub.commit((transaction) => applyObjects(transaction, [map('x'), map('y'), map('z')], { app: 'more', to: 'all' }));
  await pass();
  let edits = 0;
  const edit = () => hub.relabel('a', { env: 'prod', edit: `${++edits}` });
  // Each round is followed at once by another change, so the template is never without a mark.
  hub.subscribers.push({ changed: () => hub.state.all('unobserved').length === 0 && edit() });
  hub.catalog.refresh = () => pass(50);
  edit();
  const asOf = await awaitScheduler(hub.catalog, request);
  expect([hub.placement(), hub.placement('web', { asOf })]).toEqual(['Scheduling', 'Scheduled']);
});

test('a template whose decision fails stays Scheduling, without a write for each retry', async () => {
  const { hub } = await running();
  const stored = hub.state.get('objects', keyOf(refOf(placing('prod'))));
  const broken = { ...stored.body, spec: { ...mapAt(stored.body, 'spec'), dependentOverrides: 1 } };
  hub.commit(({ draft }) => draft.put('objects', { ...stored, generation: 2, body: broken }));
  await pass();
  hub.apply(map('other', { new: 'value' }));
  await pass();
  hub.commits = 0;
  await pass(120_000);
  expect([hub.placement(), hub.placement('other'), hub.commits]).toEqual(['Scheduling', 'Unclaimed', 0]);
  expect(hub.errors.length).toBeGreaterThan(3);

  hub.commit(({ draft }) => draft.put('objects', { ...stored, generation: 3 }));
  await pass();
  expect(hub.placement()).toBe('Scheduled');
});

test('after any commit, a template that is not Scheduling has the decision that the scheduler would make', async () => {
  let checked = 0;
  for (let seed = 1; seed <= 10; seed++) {
    const [pick, hub] = [pickerFor(seed), new Hub()];
    const stale = [];
    const changed = () => {
      for (const template of fleetStatus(hub.state, {}).templates) {
        if (template.placement === 'Scheduling') continue;
        const { writes, waitReasons } = decide(contextFor(hub.state), keyOf(template));
        const reasons = (all) => [...all].map(([cluster, { kind, reason }]) => `${cluster} ${kind} ${reason}`).sort();
        const isSame = reasons(waitReasons).join() === reasons(storedWaitReasons(hub.state, keyOf(template))).join();
        if (writes.length > 0 || !isSame) stale.push({ seed, template, writes });
        checked++;
      }
    };
    hub.subscribers.push({ changed });
    const scheduler = hub.lead();
    for (const name of ['m0', 'm1', 'm2']) hub.join(name, randomLabels(pick));
    for (let step = 0; step < 10; step++) {
      try {
        hub.commit((transaction) => executeProposal(transaction, randomProposal(pick, hub.state)));
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
      }
      await pass(pick(0, 1100));
      hub.report();
      await pass(pick(0, 1100));
    }
    await pass();
    await scheduler.stop();
    expect([...stale, ...hub.errors, ...hub.state.all('unobserved')]).toEqual([]);
  }
  expect(checked).toBeGreaterThan(300);
});
