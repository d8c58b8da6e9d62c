import { cached, count, grouped } from '@flotilla/core';
import { byPreference } from '../dividing/by-capacity.ts';
import { replicasText } from '../dividing/division.ts';
import { sum } from '../dividing/webster.ts';
import type { Feasible } from './filter.ts';
import { byScore, capacityOf } from './score.ts';
import { describeSpread, type Spread } from './spread-rules.ts';
import { groupsReached, primaryGroupOf, primaryGroupsOf, SpreadSearch, type Preference } from './spread-search.ts';

export interface Load {
  /** The replicas that the clusters must have capacity for in total. */
  together: number;
  /** The replicas that every cluster gets. Only a preference, since Duplicated does not require capacity. */
  each: number;
}

/** As in Karmada, regions rank by whether they can carry their part of the load, then by their number of clusters. */
function inOrderOfRegion(pool: readonly Feasible[], dimension: number, regions: number, load: Load): Feasible[] {
  const carries = (clusters: Feasible[]) =>
    load.together > 0
      ? Math.min(sum(clusters, capacityOf), Math.ceil(load.together / regions))
      : sum(clusters, (cluster) => Number(capacityOf(cluster) >= load.each));
  const byRegion = grouped(pool, (cluster) => primaryGroupOf(cluster, dimension));
  const best = [...byRegion.values()].sort((a, b) => carries(b) - carries(a) || b.length - a.length);
  return new Array<Feasible>().concat(...best).sort(byPreference);
}

/** With a limit on regions, the search tries the regions in use before the next best region. */
function preferenceFor({ minimized, dimensions }: Spread, ranked: readonly Feasible[], load: Load): Preference {
  if (minimized === undefined) return () => ranked;
  const byRegion = inOrderOfRegion(ranked, minimized, dimensions[minimized]?.min ?? 1, load);
  return (chosen) => {
    const used = primaryGroupsOf(chosen, minimized);
    return ranked.filter((cluster) => used.has(primaryGroupOf(cluster, minimized))).concat(byRegion);
  };
}

/** Keeps as many as possible of the clusters that have the template, preferring those with the most replicas. */
function completeSteadily(search: SpreadSearch, pool: readonly Feasible[]): readonly Feasible[] | undefined {
  const present = pool.filter((cluster) => cluster.present).sort((a, b) => b.assigned - a.assigned);
  const withAll = search.complete(present, pool);
  if (withAll || present.length === 0) return withAll;
  let best = search.complete([], pool);
  if (!best) return undefined;
  const kept: Feasible[] = [];
  for (const cluster of present) {
    const found = search.complete([...kept, cluster], pool);
    if (found) kept.push(cluster);
    best = found ?? best;
  }
  return best;
}

/** Adds clusters, in their order, for as long as the maxima allow. */
function fill({ clusters, dimensions, minimized }: Spread, core: readonly Feasible[], extras: readonly Feasible[]) {
  const chosen = new Set(core);
  const limits = dimensions.map(({ max }, dimension) => {
    const used = primaryGroupsOf(core, dimension);
    return { used, max: dimension === minimized ? used.size : max };
  });
  for (const cluster of extras) {
    if (chosen.size >= clusters.max) break;
    if (!limits.every(({ used, max }, dimension) => used.size < max || used.has(primaryGroupOf(cluster, dimension))))
      continue;
    chosen.add(cluster);
    limits.forEach(({ used }, dimension) => used.add(primaryGroupOf(cluster, dimension)));
  }
  return chosen;
}

function whyNot(spread: Spread, pool: readonly Feasible[], { together }: Load, gaveUp: boolean): string {
  const { clusters, dimensions } = spread;
  if (pool.length < clusters.min) {
    return `spreadConstraints ask for ${count(clusters.min, 'cluster')}, and only ${pool.length} can take it`;
  }
  for (const [index, dimension] of dimensions.entries()) {
    const reached = [...groupsReached(pool, index)].sort();
    if (reached.length >= dimension.min) continue;
    const found = `the eligible clusters have only ${reached.join(', ')}`;
    return `spreadConstraints ask for ${dimension.amount(dimension.min)}, and ${found}`;
  }
  const wanted = `spreadConstraints (${describeSpread(spread)})${together > 0 ? ` with room for ${replicasText(together)}` : ''}`;
  return gaveUp ? `a long search found no clusters that meet ${wanted}` : `no set of clusters meets ${wanted}`;
}

/** Caches failures. They take the longest search, and every template of the policy would repeat it. */
const unsatisfiable = new WeakMap<Spread, Set<string>>();

function problemKey(pool: readonly Feasible[], { together }: Load): string {
  return `${together} ${pool.map((cluster) => `${cluster.name}=${Math.min(capacityOf(cluster), together)}`).join()}`;
}

/**
 * The clusters that the spread constraints select, or why none do. The clusters of `pool` must meet the minima and
 * carry the load. Those of `spare` only fill the places that are left.
 */
export function selectSpread(
  spread: Spread,
  pool: readonly Feasible[],
  spare: readonly Feasible[],
  load: Load,
): Set<Feasible> | string {
  if (unsatisfiable.get(spread)?.has(problemKey(pool, load))) return whyNot(spread, pool, load, false);
  const ranked = pool.toSorted(byScore);
  const search = new SpreadSearch(spread, load.together, preferenceFor(spread, ranked, load));
  const core = completeSteadily(search, ranked);
  if (core) return fill(spread, core, [...ranked, ...spare.toSorted(byScore)]);
  if (!search.gaveUp) cached(unsatisfiable, spread, () => new Set()).add(problemKey(pool, load));
  return whyNot(spread, pool, load, search.gaveUp);
}

export function spreadClause(spread: Spread, chosen: readonly Feasible[], cluster: Feasible): string {
  for (const [index, dimension] of spread.dimensions.entries()) {
    const used = primaryGroupsOf(chosen, index);
    if (used.has(primaryGroupOf(cluster, index)) || (used.size < dimension.max && index !== spread.minimized)) continue;
    const taken = `${dimension.amount(used.size)} (${[...used].sort().join(', ')})`;
    return `its ${dimension.name} is ${primaryGroupOf(cluster, index)}, and spreadConstraints are met with ${taken}`;
  }
  const limit = `spreadConstraints allow ${count(spread.clusters.max, 'cluster')}`;
  const newcomers = chosen.filter(({ present }) => !present);
  if (newcomers.length === 0) return `${limit}, and those that have it keep it`;
  if (newcomers.some((other) => byScore(cluster, other) < 0))
    return `${limit}, and others meet the rest of them better`;
  if (newcomers.every((other) => byPreference(other, cluster) < 0)) return `${limit}, and others come before it`;
  const least = Math.min(...newcomers.map(capacityOf));
  if (capacityOf(cluster) >= least) return `${limit}, and it lost a tie`;
  return `${limit}, and it has room for ${capacityOf(cluster)} where those chosen have room for ${least} or more`;
}
