import { expect, test } from 'vitest';
import { decideRepair } from './fights.ts';

/** Which of these drifts, `everyMs` apart, are repaired at once. */
function repaired(drifts, everyMs) {
  let repairs;
  return drifts.map((drift, index) => {
    const verdict = decideRepair(repairs, 'work:1', drift, index * everyMs);
    repairs = verdict.repairs ?? repairs;
    return 'repairs' in verdict;
  });
}

const [a, b] = [
  { field: 'a', actual: 1 },
  { field: 'b', actual: 1 },
];

test('a slow controller is noticed too', () => {
  expect(
    repaired(
      Array.from({ length: 12 }, () => [a]),
      30_000,
    ),
  ).toContain(false);
});

test('so are two that take turns', () => {
  expect(
    repaired(
      Array.from({ length: 10 }, (_, index) => [index % 2 ? a : b]),
      10,
    ).slice(7),
  ).toEqual([true, false, false]);
});

test('a fight over one field does not shield an edit to another', () => {
  expect(repaired([[a], [a], [a], [a], [a], [a, b]], 10)).toEqual([true, true, true, true, false, true]);
});

test('a person who tries new values now and then is never held off', () => {
  expect(
    repaired(
      Array.from({ length: 30 }, (_, actual) => [{ field: 'a', actual }]),
      15_000,
    ),
  ).not.toContain(false);
});
