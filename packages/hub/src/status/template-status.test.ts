import { assessHealth, groupKindOf } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { aggregatedStatus } from './template-status.ts';

const generation = 4;
const template = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: 'a' }, spec });
const web = template('apps/v1', 'Deployment', { replicas: 3 });
const widget = template('example.com/v1', 'Widget', {});
const unknown = { cluster: 'far', health: { status: 'Unknown', reason: 'It cannot be reached' } };
const condition = (type, status, more) => ({ type, status, ...more });

/** A cluster on which the object is at generation 9. */
function target(of, status, replicas) {
  const health = assessHealth(groupKindOf(of), { metadata: { generation: 9 }, spec: { replicas }, status });
  return { cluster: 'near', health, observed: { health, status, generation: 9, replicas } };
}

/** As a member writes it, with no count of zero. */
function running(wanted, ready = wanted, more = {}) {
  const counts = { replicas: wanted, updatedReplicas: wanted, readyReplicas: ready, availableReplicas: ready };
  const conditions = [condition('Available', ready > 0 ? 'True' : 'False')];
  const status = { observedGeneration: 9, ...counts, conditions, ...more };
  return target(web, Object.fromEntries(Object.entries(status).filter(([, value]) => value !== 0)), wanted);
}

const statusOf = (of, ...targets) => aggregatedStatus(of, generation, targets, 0);
const withShare = (share, cluster) => ({ ...cluster, share });
const holds = ({ conditions = [] }, type) => conditions.some((one) => one.type === type && one.status === 'True');

describe('a Deployment on any two clusters', () => {
  const clusters = Object.entries({
    ready: running(3),
    'scaled up': running(8),
    'scaled down': running(1),
    short: running(3, 2),
    'scaled up and short': running(8, 7),
    'scaled down and short': running(1, 0),
    'with an old pod': running(3, 3, { replicas: 4 }),
    'half updated': running(3, 3, { updatedReplicas: 1 }),
    behind: running(3, 3, { observedGeneration: 8 }),
    silent: target(web, {}, 3),
    unknown,
  });
  const pairs = clusters.flatMap(([a, first]) =>
    clusters.map(([b, second]) => ({ name: `${a}, ${b}`, targets: [first, second] })),
  );

  const isRolledOut = ({ observedGeneration, replicas = 0, updatedReplicas = 0, availableReplicas = 0 }) =>
    observedGeneration >= generation &&
    updatedReplicas >= 3 &&
    replicas <= updatedReplicas &&
    availableReplicas >= updatedReplicas;
  const isCurrent = (status) =>
    isRolledOut(status) && status.readyReplicas >= 3 && holds(status, 'Available') && !holds(status, 'Reconciling');

  test.each([
    ['kubectl rollout status', isRolledOut],
    ['kstatus', isCurrent],
  ])('is ready by the rule of %s exactly when both are', (_, isReady) => {
    const wrong = pairs.filter(
      ({ targets }) =>
        isReady(statusOf(web, ...targets)) !== targets.every(({ health }) => health.status === 'Healthy'),
    );
    expect(wrong.map(({ name }) => name)).toEqual([]);
  });

  test('is, when divided, rolled out exactly when both are at their own shares', () => {
    const six = { ...web, spec: { replicas: 6 } };
    const shrinking = running(3, 4, { replicas: 4, updatedReplicas: 4 });
    const growing = running(3, 2, { replicas: 2, updatedReplicas: 2 });
    const wrong = [...pairs, { name: 'shrinking, growing', targets: [shrinking, growing] }].filter(({ targets }) => {
      const status = statusOf(six, ...targets.map((each) => withShare(3, each)));
      const isReady = isRolledOut(status) && status.updatedReplicas >= 6;
      return isReady !== targets.every(({ health }) => health.status === 'Healthy');
    });
    expect(wrong.map(({ name }) => name)).toEqual([]);
  });
});

test('the worst cluster is the one that lacks most, not the one that has least', () => {
  expect(statusOf(web, running(3, 2), running(8, 6)).readyReplicas).toBe(1);
});

test('a cluster whose controller is behind outweighs one that is short', () => {
  const status = statusOf(web, running(3, 1), running(3, 3, { observedGeneration: 8 }));
  expect(status.observedGeneration).toBe(generation - 1);
});

test("restated counts are those of the template's kind", () => {
  expect(Object.keys(statusOf(web, running(1))).filter((field) => /replicas/i.test(field))).toEqual([
    'replicas',
    'updatedReplicas',
    'readyReplicas',
    'availableReplicas',
  ]);
});

test('a custom resource that names no replicas keeps its counts', () => {
  expect(statusOf(widget, target(widget, { readyReplicas: 5 }, 5)).readyReplicas).toBe(5);
});

test.each([
  ['is false', [condition('Available', 'False')]],
  ['is absent', []],
  ['is about an earlier generation', [condition('Available', 'True', { observedGeneration: 8 })]],
])('a condition is not met while on another cluster it %s', (_, conditions) => {
  const { conditions: shown } = statusOf(web, running(3, 1), running(3, 2, { conditions }));
  const met = shown.filter((one) => one.status === 'True' && (one.observedGeneration ?? generation) === generation);
  expect(met.map(({ type }) => type)).toEqual(['Reconciling']);
});

test.each(['PersistentVolumeClaim', 'Service', 'Pod'])('a %s of which nothing is known says so', (kind) => {
  expect(statusOf(template('v1', kind, {}), unknown)).toMatchObject({
    observedGeneration: generation - 1,
    conditions: [{ type: 'Reconciling', status: 'True', message: 'far: It cannot be reached' }],
  });
});

test('a kind that has no status is given none', () => {
  expect(statusOf(template('v1', 'ConfigMap'), unknown)).toBeUndefined();
});

describe('a divided', () => {
  test('Deployment has the sum of its clusters, without one that cannot be asked', () => {
    const parts = [
      withShare(2, running(2)),
      withShare(4, running(4, 1, { unavailableReplicas: 3 })),
      withShare(1, unknown),
    ];
    expect(statusOf(web, ...parts)).toMatchObject({ replicas: 6, readyReplicas: 3, unavailableReplicas: 3 });
  });

  test('custom resource has the sum of whichever replicas it counts', () => {
    const part = (share) => withShare(share, target(widget, { replicas: share, warmReplicas: 1, port: 80 }));
    expect(statusOf(widget, part(2), part(3))).toMatchObject({ replicas: 5, warmReplicas: 2, port: 80 });
  });

  test('StatefulSet has updated all but one partition when each cluster has', () => {
    const set = template('apps/v1', 'StatefulSet', {
      replicas: 7,
      updateStrategy: { rollingUpdate: { partition: 2 } },
    });
    const updated = (...counts) =>
      statusOf(set, ...[3, 4].map((share, at) => withShare(share, target(set, { updatedReplicas: counts[at] }, share))))
        .updatedReplicas;
    expect([updated(1, 2), updated(3, 1)]).toEqual([5, 4]);
  });

  test('Job is complete when its last part is', () => {
    const job = template('batch/v1', 'Job', {});
    const done = (completionTime) =>
      withShare(1, target(job, { succeeded: 2, completionTime, conditions: [condition('Complete', 'True')] }));
    const midway = statusOf(job, done('2025-01-02'), withShare(1, target(job, { succeeded: 1, active: 1 })));
    expect(midway).toMatchObject({ succeeded: 3, active: 1, completionTime: undefined });
    const ended = statusOf(job, done('2025-01-02'), done('2025-01-03'));
    expect(ended).toMatchObject({ succeeded: 4, completionTime: '2025-01-03' });
    expect([holds(midway, 'Complete'), holds(ended, 'Complete')]).toEqual([false, true]);
  });
});

test('the status of a suspended or hand-edited copy is not about the current generation', () => {
  expect(statusOf(web, running(3)).observedGeneration).toBe(generation);
  expect(statusOf(web, running(3), { ...running(3), isUnreliable: true }).observedGeneration).toBe(generation - 1);
});
