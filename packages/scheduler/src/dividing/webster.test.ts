import { expect, test } from 'vitest';
import { forSeeds } from './random.fixture.ts';
import { sum, webster } from './webster.ts';

const divide = (total, weights) =>
  webster(
    total,
    weights.map((weight, tieBreaker) => ({ name: `c${tieBreaker}`, tieBreaker, weight })),
    ({ weight }) => weight,
  ).map(({ replicas }) => replicas);

/** The definition, in integers: who gets the next replica. */
function nextOf(weights, shares) {
  const excess = (a, b) =>
    BigInt(weights[a]) * BigInt(2 * shares[b] + 1) - BigInt(weights[b]) * BigInt(2 * shares[a] + 1);
  return [...weights.keys()].sort((a, b) => Number(excess(b, a)) || shares[a] - shares[b] || a - b)[0];
}

function someWeights({ int, pick }) {
  const [least, most] = pick([
    [1, 5],
    [1, 1000],
    [1, 2 ** 53 - 1],
    [2 ** 53 - 4, 2 ** 53 - 1],
  ]);
  return Array.from({ length: int(1, 9) }, () => int(least, most));
}

test('gives what handing out one replica at a time gives', () => {
  forSeeds(200, (random) => {
    const weights = someWeights(random);
    const shares = weights.map(() => 0);
    for (let total = 0; total <= 40; total++) {
      expect(divide(total, weights)).toEqual(shares);
      shares[nextOf(weights, shares)]++;
    }
  });
});

test('stays exact and monotone up to the largest totals', () => {
  forSeeds(500, (random) => {
    const weights = someWeights(random);
    const total = random.int(2 ** 30, 2 ** 31 - 2);
    const shares = divide(total, weights);
    expect(sum(shares, (share) => share)).toBe(total);
    shares[nextOf(weights, shares)]++;
    expect(divide(total + 1, weights)).toEqual(shares);
  });
});

test('a tie goes to the party with fewer, and a weight of zero gets nothing', () => {
  expect(divide(2, [3, 1])).toEqual([1, 1]);
  expect(divide(5, [0, 1, 0])).toEqual([0, 5, 0]);
});
