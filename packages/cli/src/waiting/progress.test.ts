import { expect, test } from 'vitest';
import { evaluateProgress, withoutOthersVariants } from './progress.ts';

/** One template, with each state on a cluster of its own. */
function statusOf(states, placement = 'Scheduled') {
  const targets = states.map((state, n) => ({ cluster: `c${n}`, state, message: 'why' }));
  return {
    clusters: targets.map(({ cluster }) => ({ name: cluster, message: 'down' })),
    templates: [{ kind: 'Secret', namespace: 'shop', name: 'a', placement, targets }],
  };
}

test.each([
  [['Applied', 'Left'], 'Scheduled', 0, 'done'],
  [['Applied'], 'Scheduling', 0, 'waiting'],
  [['Applied'], 'NoCluster', 0, 'failed'],
  [['Applied', 'Retrying'], 'Scheduled', 0, 'waiting'],
  [['Removing'], 'Deleted', 0, 'waiting'],
  [['Failed', 'Pending'], 'Scheduled', 0, 'waiting'],
  [['Failed', 'Waiting', 'Unknown'], 'Scheduled', 0, 'failed'],
  [['Applied', 'Unknown'], 'Scheduled', 1, 'done'],
  [['Unknown', 'Unknown'], 'Scheduled', 1, 'waiting'],
])('%j, %s, with %i allowed down, is %s', (states, placement, maxUnreachable, verdict) => {
  expect(evaluateProgress(statusOf(states, placement), maxUnreachable).verdict).toBe(verdict);
});

test('it tells what failed, what is outstanding with reasons first, and what it passed over', () => {
  expect(evaluateProgress(statusOf(['Applied', 'Pending', 'Retrying', 'Failed', 'Unknown']), 1)).toMatchObject({
    summary: '1 applied, 2 to go, 1 failed',
    failures: ['Secret/shop/a on c3: Failed: why'],
    outstanding: ['Secret/shop/a on c2: Retrying: why', 'Secret/shop/a on c1: Pending: why'],
    notes: ['Did not wait for c4: down'],
  });
});

const healthy = { state: 'Applied', health: { status: 'Healthy', reason: 'It waits for a consumer' } };
const withCopy = (copy) => {
  const { clusters, templates } = statusOf(['Applied']);
  return { clusters, templates: [{ ...templates[0], targets: [{ cluster: 'c0', ...copy }] }] };
};

test.each([
  [healthy, 'done', 'done'],
  [{ ...healthy, suspended: true }, 'done', 'failed'],
  [{ ...healthy, drift: [{ field: 'data.key' }] }, 'failed', 'failed'],
  [{ state: 'Unknown' }, 'done', 'waiting'],
])('a single copy %j is %s as applied, and %s as healthy', (copy, ...verdicts) => {
  expect([false, true].map((untilHealthy) => evaluateProgress(withCopy(copy), 1, untilHealthy).verdict)).toEqual(
    verdicts,
  );
});

test('what rests passes, and is named', () => {
  expect(
    evaluateProgress(withCopy({ ...healthy, health: { ...healthy.health, resting: true } }), 0, true),
  ).toMatchObject({
    verdict: 'done',
    notes: ['Secret/shop/a on c0 rests: It waits for a consumer'],
  });
});

/** Twelve clusters. A target on one of them stands for those in `mask`. */
function abridgedStatus(...targetsOfTemplates) {
  return {
    clusters: Array.from({ length: 12 }, (_, at) => ({ name: `c${at}`, message: 'down' })),
    templates: targetsOfTemplates.map((targets, at) => ({
      kind: 'Secret',
      namespace: 'shop',
      name: `s${at}`,
      targets,
    })),
  };
}
const standing = (cluster, state, count, mask) => ({ cluster, state, alike: { count, mask } });

test('the targets that a status leaves out count as their listed one does', () => {
  const applied = standing('c0', 'Applied', 7, '7f0');
  expect(evaluateProgress(abridgedStatus([applied], [applied]), 0).summary).toBe(
    '16 copies applied on 8 clusters: c0, c1, c2, c3, c4 and 3 more',
  );
  expect(
    evaluateProgress(abridgedStatus([standing('c0', 'Pending', 7, '7f0'), standing('c8', 'Failed', 3, '007')]), 0),
  ).toMatchObject({
    summary: '0 applied, 8 to go, 4 failed',
    failures: ['Secret/shop/s0 on c8: Failed'],
    unlisted: { failures: 3, outstanding: 7 },
  });
});

test('--max-unreachable counts each cluster once, listed or not', () => {
  const status = abridgedStatus([standing('c0', 'Unknown', 2, '600')], [standing('c1', 'Unknown', 2, '300')]);
  expect([3, 4].map((most) => evaluateProgress(status, most).verdict)).toEqual(['waiting', 'done']);
});

test("a wait for a variant that was deleted ends with its own copies, whatever the others' state", () => {
  const ref = { group: '', kind: 'ConfigMap', namespace: 'shop', name: 'settings' };
  const remaining = (placement, target) => {
    const status = { clusters: [], templates: [{ ...ref, placement, targets: [{ cluster: 'a', ...target }] }] };
    return withoutOthersVariants(status, [{ ...ref, outcome: 'released' }]).templates.length;
  };
  expect(remaining('Scheduled', { state: 'Failed', variants: ['prod'] })).toBe(0);
  expect(remaining('Deleted', { state: 'Removing', variants: ['staging'] })).toBe(1);
  expect(remaining('Scheduled', { state: 'Removing' })).toBe(1);
});
