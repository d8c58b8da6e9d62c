import { clustersOfTargets, countTargets, Fault, grouped, isAbridged, keyOf, refOfKey } from '@flotilla/core';
import { currentReport, everyTemplate } from '@flotilla/scheduler';
import { Draft } from '@flotilla/store';
import { expect, test, vi } from 'vitest';
import { bootstrapAdmin } from '../access/caller.ts';
import { statusFor, templatesFor } from '../access/selecting.ts';
import { statusChunks } from '../api/status-stream.ts';
import { applyObjects } from '../applications/apply.ts';
import { bindingViews } from '../kinds/binding/views.ts';
import { clusterCounts } from '../monitoring/metrics/cluster-counts.ts';
import { executeProposal } from '../planning/forecast.ts';
import { pickerFor, randomLabels, randomProposal } from '../planning/proposals.fixture.ts';
import { Simulation } from '../planning/simulation.fixture.ts';
import { recordReport } from '../running/leading/record-report.ts';
import { objectView } from '../views/objects.ts';
import { fleetStatus } from './fleet-status.ts';
import { readiness } from './readiness.ts';
import { keepTotals, Totals, totalsOf } from './totals.ts';
import { workStatus } from './work-state.ts';

const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } };
const map = (name, inNamespace = 'shop') => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace: inNamespace, name },
});

/** Mostly healthy, so that groups form, and each fault comes alone. */
function randomOutcome(pick, { cluster, tombstone }) {
  const rarely = (usual, ...others) => pick(usual, usual, usual, usual, usual, pick(...others));
  const state = rarely(tombstone ? 'Removed' : 'Applied', 'Failed', 'Retrying', tombstone ? 'Left' : 'Waiting');
  if (state !== 'Applied') return { state, message: `It is so on ${cluster}` };
  const available = {
    type: 'Available',
    status: rarely('True', 'False'),
    observedGeneration: rarely(2, 1),
    message: cluster,
  };
  const status = {
    observedGeneration: rarely(2, 1),
    replicas: 2,
    readyReplicas: rarely(2, 0, 1),
    updatedReplicas: rarely(2, 0),
  };
  const health = rarely(
    { status: 'Healthy' },
    { status: 'Progressing' },
    { status: 'Degraded', final: pick(true, false) },
  );
  const observed = {
    generation: 2,
    replicas: 2,
    status: { ...status, conditions: rarely([available], []) },
    health: { ...health, reason: cluster },
    ...rarely({}, { drift: [{ field: cluster }] }, { warnings: [cluster] }),
  };
  return { state, message: '', observed };
}

function reportAtRandom(hub, pick) {
  hub.commit(({ draft, now }) => {
    for (const work of draft.all('works').filter(() => pick(true, true, false))) {
      const report = {
        ...randomOutcome(pick, work),
        workId: work.id,
        generation: work.generation,
        at: now - pick(0, 5000),
      };
      recordReport(draft, work.cluster, work.template, report, now);
    }
  });
}

/** Calls `check` after some of the commits of a random history, so that changes also pile up between reads. */
function throughHistories(seeds, check) {
  for (let seed = 1; seed <= seeds; seed++) {
    const [pick, hub] = [pickerFor(seed), new Simulation()];
    keepTotals(hub.catalog);
    hub.subscribers.push({ changed: () => pick(true, true, false) && check(hub.state, `With seed ${seed}`) });
    for (const name of ['m2', 'm0', 'm4', 'm1', 'm3']) hub.join(name, randomLabels(pick));
    hub.commit((transaction) => applyObjects(transaction, [namespace], { app: 'base', to: 'all' }));
    for (let step = 0; step < 12; step++) {
      try {
        hub.commit((transaction) => executeProposal(transaction, randomProposal(pick, hub.state)));
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
      }
      if (step === 6) hub.join('a', randomLabels(pick));
      hub.schedule();
      reportAtRandom(hub, pick);
      const status = { name: pick('m0', 'm1'), ready: pick('True', 'True', 'False'), message: `${step}`, since: 0 };
      if (pick(true, false)) hub.commit(({ draft }) => draft.put('memberStatuses', status));
    }
  }
}

function contentsOf(totals, key) {
  const { groups, wantedGroups, version, reportedAt, particulars } = totals.of(key);
  const named = (group) => ({ ...group, clusters: totals.index.namesIn(group.clusters) });
  return { groups: groups.map(named), wanted: wantedGroups.map(named), version, reportedAt, particulars };
}

test('after any commits, the totals that were kept equal a fresh count', () => {
  const states = new Set();
  throughHistories(20, (state, seed) => {
    const [kept, fresh] = [totalsOf(state), new Totals(state)];
    expect(totalsOf(state)).toBe(kept);
    for (const key of everyTemplate(state)) expect(contentsOf(kept, key), seed).toEqual(contentsOf(fresh, key));
    for (const { targets } of fleetStatus(state, {}).templates) for (const target of targets) states.add(target.state);
  });
  expect(states.size).toBe(9);
});

test('what is read from the totals is what a walk over every Work gives', () => {
  let grouping = 0;
  throughHistories(12, (state, seed) => {
    const works = state.all('works');
    // No two Works are alike here, by a field that the status of a template or an Application does not read.
    const apart = new Draft(state);
    for (const work of works) apart.reinstate('works', { ...work, templateUid: work.id });
    for (const object of state.all('objects'))
      expect(objectView(state, object).render().status, seed).toEqual(objectView(apart, object).render().status);

    for (const view of bindingViews.list(state, { group: 'work.karmada.io', kind: 'ResourceBinding' })) {
      const { aggregatedStatus, totals } = view.render().status;
      const sum = (field) => aggregatedStatus.reduce((total, { status }) => total + (status?.[field] ?? 0), 0);
      expect(totals, seed).toMatchObject({ replicas: sum('replicas'), readyReplicas: sum('readyReplicas') });
    }

    const countOf = clusterCounts(totalsOf(state));
    for (const [cluster, own] of grouped(works, (work) => work.cluster)) {
      for (const [counted, alike] of grouped(own, (work) => workStatus(work, readiness(state, cluster)).state))
        expect(countOf(cluster, counted), seed).toBe(alike.length);
      expect(countOf(cluster, 'queued'), seed).toBe(own.filter((work) => !currentReport(work)).length);
    }
    for (const key of everyTemplate(state))
      grouping += totalsOf(state)
        .of(key)
        .groups.filter(({ size }) => size > 1).length;
  });
  expect(grouping).toBeGreaterThan(300);
});

/** Two ConfigMaps in two namespaces, on 150 simulated clusters of which ten are down. */
function largeFleet() {
  const hub = new Simulation();
  keepTotals(hub.catalog);
  for (let at = 0; at < 150; at++) hub.join(`c${(at * 7) % 150}`, {});
  hub.commit((transaction) => applyObjects(transaction, [map('one'), map('two', 'other')], { app: 'shop', to: 'all' }));
  hub.schedule();
  reportAtRandom(hub, pickerFor(1));
  for (let at = 0; at < 10; at++)
    hub.commit(({ draft }) =>
      draft.put('memberStatuses', { name: `c${at}`, ready: 'False', message: `${at}`, since: 0 }),
    );
  return hub;
}

test('an abridged status lists few targets, and accounts for every cluster in every state', () => {
  const { state } = largeFleet();
  const [whole, brief] = [{}, { abridge: { sample: 2 } }].map((request) => fleetStatus(state, request));
  const kindOf = ({ state, health, drift, warnings }) =>
    [state, health?.status, health?.final, !drift, !warnings].join();
  const accountOf = (status) =>
    status.templates.map(({ targets }) =>
      Object.fromEntries(
        [...grouped(targets, kindOf)].map(([kind, alike]) => [
          kind,
          [countTargets(alike), clustersOfTargets(status, alike).sort()],
        ]),
      ),
    );
  expect(accountOf(brief)).toEqual(accountOf(whole));
  for (const [at, { targets }] of brief.templates.entries()) {
    expect(targets.length).toBeLessThan(100);
    expect(whole.templates[at].targets).toEqual(
      expect.arrayContaining(targets.map((one) => ({ ...one, alike: undefined }))),
    );
  }
});

test('an abridged status lists the targets that are asked for', () => {
  const { state } = largeFleet();
  const isAsked = ({ cluster, drift }) => cluster === 'c99' || drift;
  const asked = (abridge) =>
    fleetStatus(state, { abridge }).templates.map(({ targets }) =>
      targets.filter(isAsked).map(({ cluster }) => cluster),
    );
  expect(asked({ sample: 1, clusters: ['c99', 'none'], drifted: true })).toEqual(asked(undefined));
  expect(asked({ sample: 1 })).not.toEqual(asked(undefined));
});

test.each([
  [bootstrapAdmin, ['other', 'shop']],
  [{ name: 'team', role: 'viewer', namespaces: ['shop'] }, ['shop']],
])('a streamed status equals one made at once, and neither kind shows %j more', async (caller, namespaces) => {
  const { state, catalog } = largeFleet();
  let text = '';
  for await (const chunk of statusChunks(catalog, caller, {}, { keys: templatesFor(state, caller, {}) })) text += chunk;
  expect(JSON.parse(text)).toEqual(statusFor(state, caller, {}));
  const { templates } = statusFor(state, caller, { abridge: { sample: 1 } });
  expect(templates.filter(isAbridged).map((template) => template.namespace)).toEqual(namespaces);
});

test('a streamed status tells of a change that was made while it was sent', async () => {
  const hub = largeFleet();
  const keys = templatesFor(hub.state, bootstrapAdmin, {});
  const request = { objects: keys.map(refOfKey), since: hub.state.version };
  let text = '';
  for await (const chunk of statusChunks(hub.catalog, bootstrapAdmin, request, { keys })) {
    if (text === '')
      hub.commit((transaction) => applyObjects(transaction, [{ ...map('one'), data: { a: 'b' } }], { app: 'shop' }));
    text += chunk;
  }
  expect(JSON.parse(text).superseded.map(keyOf)).toEqual([keys[1]]);
});

test('a read after a report counts that Work again, and no other', () => {
  const hub = largeFleet();
  const [key] = templatesFor(hub.state, bootstrapAdmin, {});
  totalsOf(hub.state).of(key);
  const [work] = hub.state.find('works', 'template', key).slice(-1);
  const report = { state: 'Failed', message: 'No', workId: work.id, generation: work.generation, at: Date.now() + 1 };
  hub.commit(({ draft, now }) => recordReport(draft, work.cluster, key, report, now));
  const [get, find] = [vi.spyOn(hub.state, 'get'), vi.spyOn(hub.state, 'find')];
  totalsOf(hub.state).of(key);
  expect([...get.mock.calls, ...find.mock.calls].filter(([table]) => table === 'works')).toHaveLength(1);
});
