import { expect, test } from 'vitest';
import { statusLines } from './status.ts';

const clusters = (amount, ready = 'True') =>
  Array.from({ length: amount }, (_, at) => ({ name: `c${at}`, ready, message: 'down' }));
const failing = (name) => ({
  kind: 'Secret',
  namespace: 'shop',
  name,
  applications: [],
  placement: 'Scheduled',
  targets: [
    { cluster: 'c0', state: 'Failed', message: 'Denied' },
    { cluster: 'c1', state: 'Failed', message: 'Denied', alike: { count: 98 } },
  ],
});

test('an abridged status gives the true counts, and says how to see more', () => {
  expect(statusLines({ clusters: clusters(100), templates: [failing('a')] }).slice(3)).toEqual([
    expect.stringContaining('Failed: c0, c1 and 98 more'),
    '',
    'Secret/shop/a on c0, c1 (and 98 more clusters in that state): Failed: Denied',
    "For every cluster's own notes: flotilla status [KIND NAME] --full",
  ]);
});

test('a large fleet gets 50 lines for its unready clusters, and 50 for its notes', () => {
  const status = {
    clusters: clusters(100, 'False'),
    templates: Array.from({ length: 60 }, (_, at) => failing(`s${at}`)),
  };
  const lines = statusLines(status);
  expect(lines[51]).toBe('  and 50 more; see flotilla status --full');
  expect(lines.at(-1)).toMatch(/^10 more notes left out/);
  expect(statusLines(status, true)[100]).toBe('  c99: down');
});

test.each([
  [{ state: 'Applied', health: { status: 'Degraded', reason: 'No pods' } }, 'Degraded: No pods'],
  [{ state: 'Applied', health: { status: 'Healthy' }, warnings: ['Old API'] }, 'Old API'],
  [{ state: 'Held', hold: 'Rollout', message: 'it waits' }, 'Held: it waits'],
  [{ state: 'Pending' }, 'Pending'],
])('a full status names every cluster that is %j', (target, note) => {
  const names = clusters(60).map(({ name }) => name);
  const template = { ...failing('a'), targets: names.map((cluster) => ({ cluster, ...target })) };
  expect(statusLines({ clusters: clusters(60), templates: [template] }, true).slice(5)).toEqual([
    expect.stringContaining(`Secret/shop/a on ${names.join(', ')}: ${note}`),
  ]);
});
