import { assessHealth } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { discountStaleStatus } from './stale-status.ts';
import { updateHistory } from './status-history.ts';

/** Shows an object in turn as `[second, version of its spec, status]`, and gives each verdict. `!` stands for final. */
function verdicts(kind, sightings, spec = {}) {
  let history;
  return sightings.map(([second, version, status]) => {
    const live = { metadata: { uid: 'u', generation: version }, spec: { ...spec, version }, status };
    const ignoringGeneration = assessHealth(kind, { ...live, metadata: {} });
    history = updateHistory(history, live, ignoringGeneration, second * 1000);
    const { health, requeueAfterMs } = discountStaleStatus(
      kind,
      live,
      assessHealth(kind, live),
      history,
      second * 1000,
    );
    return `${health.status}${health.final ? '!' : ''}${requeueAfterMs ? ` for ${requeueAfterMs / 1000} s` : ''}`;
  });
}

const deployment = { group: 'apps', kind: 'Deployment' };
const widget = { group: 'example.com', kind: 'Widget' };
const seen = (observedGeneration, type, status, more = {}) => ({
  observedGeneration,
  conditions: [{ type, status, ...more }],
});
const missed = (generation, lastUpdateTime = 'first') =>
  seen(generation, 'Progressing', 'False', { reason: 'ProgressDeadlineExceeded', lastUpdateTime });

test('a missed deadline that is carried into a new generation counts only once that has had its own', () => {
  const sightings = [
    [0, 1, missed(1)],
    [1, 2, missed(1)],
    [2, 2, missed(2)],
    [61, 2, missed(2)],
  ];
  expect(verdicts(deployment, sightings, { progressDeadlineSeconds: 60 })).toEqual([
    'Degraded!',
    'Progressing',
    'Progressing for 59 s',
    'Degraded!',
  ]);
});

test('a deadline that is missed anew is final at once', () => {
  expect(
    verdicts(deployment, [
      [0, 1, missed(1)],
      [1, 2, missed(2, 'second')],
    ]),
  ).toEqual(['Degraded!', 'Degraded!']);
});

test('a ReplicaFailure from before the change is not held against it at once', () => {
  const failure = (generation) => seen(generation, 'ReplicaFailure', 'True');
  expect(
    verdicts(deployment, [
      [0, 1, failure(1)],
      [1, 2, failure(2)],
    ]),
  ).toEqual(['Degraded', 'Progressing for 15 s']);
});

test('an old Stalled is final only if the operator has written since the change', () => {
  const stalled = (generation?) => seen(generation, 'Stalled', 'True');
  expect(
    verdicts(widget, [
      [0, 1, stalled()],
      [1, 2, stalled()],
      [16, 2, stalled()],
    ]),
  ).toEqual(['Degraded!', 'Progressing for 15 s', 'Degraded']);
  expect(
    verdicts(widget, [
      [0, 1, stalled(1)],
      [1, 2, stalled(2)],
      [16, 2, stalled(2)],
    ]),
  ).toEqual(['Degraded!', 'Progressing for 15 s', 'Degraded!']);
});

test('a Job that has failed stays failed through a change', () => {
  const status = seen(undefined, 'Failed', 'True');
  expect(
    verdicts({ group: 'batch', kind: 'Job' }, [
      [0, 1, status],
      [1, 2, status],
    ]),
  ).toEqual(['Degraded!', 'Degraded!']);
});

describe('after a change, a status that names no generation', () => {
  const afterChange = (before, ...sightings) =>
    verdicts(widget, [[0, 1, before], [1, 2, before], ...sightings.map(([at, status]) => [at, 2, status])]).slice(1);
  const ready = { phase: 'Ready' };

  test.each([ready, { phase: 'Enabled' }])('counts once it has stood a while: %j', (status) => {
    expect(afterChange(status, [16, status])).toEqual(['Progressing for 15 s', 'Healthy']);
  });

  test('counts sooner if it is rewritten, but not before the operator could have taken it back', () => {
    const rewritten = { ...ready, image: 'db:2' };
    expect(afterChange(ready, [2, rewritten], [6, rewritten]).slice(1)).toEqual(['Progressing for 4 s', 'Healthy']);
  });

  test('is not rewritten by a heartbeat', () => {
    const checkedAt = (second) => ({ ...ready, lastChecked: `2025-01-01T00:00:0${second}Z` });
    expect(afterChange(checkedAt(0), [7, checkedAt(7)]).at(-1)).toBe('Progressing for 9 s');
  });
});

test('a good status that names the new generation counts at once', () => {
  const ready = (observedGeneration) => seen(undefined, 'Ready', 'True', { observedGeneration });
  expect(
    verdicts(widget, [
      [0, 1, ready(1)],
      [1, 2, ready(2)],
    ]),
  ).toEqual(['Healthy', 'Healthy']);
});
