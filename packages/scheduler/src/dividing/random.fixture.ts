import { tieBreakerOf } from './tie-breaker.ts';

/** A generator that gives the same values for the same seed. */
function randomFrom(seed) {
  let calls = 0;
  const fraction = () => (tieBreakerOf(tieBreakerOf(seed, 0x9e3779b9), ++calls) >>> 0) / 2 ** 32;
  const int = (least, most) => least + Math.floor(fraction() * (most - least + 1));
  return {
    int,
    chance: (odds) => fraction() < odds,
    pick: (items) => items[int(0, items.length - 1)],
    shuffle: (items) =>
      items
        .map((item) => [fraction(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  };
}

/** Runs a property under many seeds, and names the one that fails. */
export function forSeeds(runs, property) {
  for (let seed = 1; seed <= runs; seed++) {
    try {
      property(randomFrom(seed));
    } catch (error) {
      error.message = `With seed ${seed}: ${error.message}`;
      throw error;
    }
  }
}
