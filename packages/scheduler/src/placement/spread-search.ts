import { sum } from '../dividing/webster.ts';
import type { Feasible } from './filter.ts';
import { capacityOf } from './score.ts';
import type { Spread } from './spread-rules.ts';

/** Several constraints together can take exponential time, and one policy must not stall the scheduler. */
const maxDeadEnds = 2_000;

export function groupsReached(clusters: readonly Feasible[], dimension: number): Set<string> {
  const reached = new Set<string>();
  for (const { groups } of clusters) for (const group of groups[dimension] ?? []) reached.add(group);
  return reached;
}

/** The group in which a cluster counts against a maximum. */
export function primaryGroupOf({ groups }: Feasible, dimension: number): string {
  return groups[dimension]?.[0] ?? '';
}

export function primaryGroupsOf(clusters: readonly Feasible[], dimension: number): Set<string> {
  return new Set(clusters.map((cluster) => primaryGroupOf(cluster, dimension)));
}

function top(amounts: number[], few: number): number {
  const largest = few < amounts.length ? amounts.sort((a, b) => b - a).slice(0, few) : amounts;
  return sum(largest, (amount) => amount);
}

/** Orders all clusters for the search, given those already chosen. Repeats are skipped. */
export type Preference = (chosen: readonly Feasible[]) => readonly Feasible[];

/** A backtracking search for clusters that meet all spread constraints and have capacity for `replicas`. */
export class SpreadSearch {
  #deadEnds = 0;

  constructor(
    private readonly spread: Spread,
    private readonly replicas: number,
    private readonly prefer: Preference,
  ) {}

  /** Whether the last search stopped at the limit of dead ends, in which case a solution may still exist. */
  get gaveUp(): boolean {
    return this.#deadEnds > maxDeadEnds;
  }

  /** Adds clusters from `pool` to `required` until the constraints are met. */
  complete(required: readonly Feasible[], pool: readonly Feasible[]): readonly Feasible[] | undefined {
    this.#deadEnds = 0;
    const { clusters, dimensions } = this.spread;
    if (required.length > clusters.max) return undefined;
    if (dimensions.some(({ max }, dimension) => primaryGroupsOf(required, dimension).size > max)) return undefined;
    const others = pool.filter((cluster) => !required.includes(cluster));
    return this.#extend(required, others);
  }

  #extend(chosen: readonly Feasible[], pool: readonly Feasible[]): readonly Feasible[] | undefined {
    const helps = this.#firstNeed(chosen);
    if (!helps) return chosen;
    let open = this.#withinMaxima(chosen, pool);
    for (const option of this.prefer(chosen)) {
      if (!helps(option) || !open.includes(option)) continue;
      // Most searches succeed on their first path, and need not pay for looking ahead.
      if (this.gaveUp || (this.#deadEnds > 0 && !this.#isWithinReach(chosen, open))) return undefined;
      open = open.filter((other) => other !== option);
      const found = this.#extend([...chosen, option], open);
      if (found) return found;
      this.#deadEnds++;
      open = open.filter((other) => !this.#isNoBetter(other, option));
    }
    return undefined;
  }

  /** A test for the clusters that help with the first unmet constraint. Undefined if all are met. */
  #firstNeed(chosen: readonly Feasible[]): ((cluster: Feasible) => boolean) | undefined {
    for (const [dimension, { min }] of this.spread.dimensions.entries()) {
      const reached = groupsReached(chosen, dimension);
      if (reached.size < min) return ({ groups }) => (groups[dimension] ?? []).some((group) => !reached.has(group));
    }
    if (chosen.length < this.spread.clusters.min) return () => true;
    return sum(chosen, capacityOf) < this.replicas ? (cluster) => capacityOf(cluster) > 0 : undefined;
  }

  #withinMaxima(chosen: readonly Feasible[], pool: readonly Feasible[]): readonly Feasible[] {
    if (chosen.length >= this.spread.clusters.max) return [];
    return this.spread.dimensions.reduce((left, { max }, dimension) => {
      const used = primaryGroupsOf(chosen, dimension);
      return used.size < max ? left : left.filter((cluster) => used.has(primaryGroupOf(cluster, dimension)));
    }, pool);
  }

  /** False only if no clusters of `pool` can complete `chosen`. */
  #isWithinReach(chosen: readonly Feasible[], pool: readonly Feasible[]): boolean {
    const { clusters, dimensions } = this.spread;
    const places = clusters.max - chosen.length;
    const canGain = (needed: number, amountOf: (cluster: Feasible) => number) =>
      needed <= 0 ||
      (top(pool.map(amountOf), places) >= needed &&
        dimensions.every(({ max }, dimension) => mostFromGroups(chosen, pool, dimension, max, amountOf) >= needed));
    return (
      canGain(clusters.min - chosen.length, () => 1) &&
      canGain(this.replicas - sum(chosen, capacityOf), capacityOf) &&
      dimensions.every(({ min }, dimension) => {
        const missing = min - groupsReached(chosen, dimension).size;
        if (missing <= 0) return true;
        const widest = pool.reduce((most, { groups }) => Math.max(most, groups[dimension]?.length ?? 0), 1);
        return missing <= places * widest && groupsReached([...chosen, ...pool], dimension).size >= min;
      })
    );
  }

  /** If one cluster led to a dead end, so does another in the same groups with no more capacity. */
  #isNoBetter(cluster: Feasible, failed: Feasible): boolean {
    return (
      (this.replicas === 0 || capacityOf(cluster) <= capacityOf(failed)) &&
      cluster.groups.every((groups, dimension) => groups.join('\n') === failed.groups[dimension]?.join('\n'))
    );
  }
}

/** The most that `pool` can add from the groups of `chosen`, and from as many others as `max` allows. */
function mostFromGroups(
  chosen: readonly Feasible[],
  pool: readonly Feasible[],
  dimension: number,
  max: number,
  amountOf: (cluster: Feasible) => number,
): number {
  if (max === Infinity) return Infinity;
  const used = primaryGroupsOf(chosen, dimension);
  const others = new Map<string, number>();
  let within = 0;
  for (const cluster of pool) {
    const home = primaryGroupOf(cluster, dimension);
    if (used.has(home)) within += amountOf(cluster);
    else others.set(home, (others.get(home) ?? 0) + amountOf(cluster));
  }
  return within + top([...others.values()], max - used.size);
}
