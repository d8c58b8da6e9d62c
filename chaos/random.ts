import { createHash } from 'node:crypto';

/** A seeded generator. Each consumer has its own, so that timing does not change which of them draws which number. */
export class Random {
  #draws = 0;

  constructor(private readonly seed: string) {}

  /** From `low` up to, but not including, `high`. */
  between(low: number, high: number): number {
    const bits = createHash('sha1').update(`${this.seed} ${this.#draws++}`).digest().readUInt32BE();
    return low + (bits / 2 ** 32) * (high - low);
  }

  chance(probability: number): boolean {
    return this.between(0, 1) < probability;
  }

  pick<T>(choices: readonly T[]): T {
    const choice = choices[Math.floor(this.between(0, choices.length))];
    if (choice === undefined) throw new Error('There is nothing to pick from');
    return choice;
  }

  /** A random subset that is not empty, in the original order. */
  some<T>(choices: readonly T[]): T[] {
    const sure = this.pick(choices);
    return choices.filter((choice) => choice === sure || this.chance(0.5));
  }
}
