import { expect, test } from 'vitest';
import { resultOf } from './result.ts';

/** The delay after each of these tries in a row, without jitter. */
function delaysAfter(...states) {
  const work = { id: 'w', generation: 1, manifest: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } } };
  let record = {};
  return states.map((state) => {
    const result = resultOf({ work, outcome: { state, reason: '', message: '' }, conflicts: 0 }, record, 0, 0.5);
    record = result.record;
    return result.requeueAfterMs;
  });
}

test('the tries of an outage do not lengthen the wait after a refusal, nor the other way round', () => {
  expect(delaysAfter('Retrying', 'Waiting', 'Retrying', 'Failed', 'Failed', 'Retrying')).toEqual([
    200, 400, 800, 10_000, 20_000, 200,
  ]);
});
