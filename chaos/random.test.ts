import { expect, test } from 'vitest';
import { changes } from './changes/changes.ts';
import { planFaults } from './faults/plan.ts';
import { Random } from './random.ts';

function runOf(seed) {
  const stream = changes(new Random(seed));
  return {
    changes: Array.from({ length: 100 }, () => stream.next().value),
    faults: planFaults(18, 1000, new Random(seed)),
  };
}

test('the seed alone decides the changes and the faults', () => {
  expect(runOf('1')).toEqual(runOf('1'));
  expect(runOf('1').changes).not.toEqual(runOf('2').changes);
  expect(runOf('1').faults).not.toEqual(runOf('2').faults);
});

test('a short run has every kind of each', () => {
  expect(new Set(runOf('1').changes.map(({ kind }) => kind)).size).toBe(7);
  expect(new Set(runOf('1').faults.map(({ action, role }) => `${action} ${role}`)).size).toBe(18);
});
