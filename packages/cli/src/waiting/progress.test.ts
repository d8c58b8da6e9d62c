import { expect, test } from 'vitest';
import { judge } from './progress.ts';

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
  expect(judge(statusOf(states, placement), maxUnreachable).verdict).toBe(verdict);
});

test('it tells what failed, what is outstanding with reasons first, and what it passed over', () => {
  expect(judge(statusOf(['Applied', 'Pending', 'Retrying', 'Failed', 'Unknown']), 1)).toMatchObject({
    summary: '1 applied, 2 to go, 1 failed',
    failures: ['Secret/shop/a on c3: Failed: why'],
    outstanding: ['Secret/shop/a on c2: Retrying: why', 'Secret/shop/a on c1: Pending: why'],
    notes: ['Did not wait for c4: down'],
  });
});
