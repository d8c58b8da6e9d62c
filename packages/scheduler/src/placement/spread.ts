import { count, grouped } from '@flotilla/core';
import { replicasText } from '../dividing/division.ts';
import { byLot, sum } from '../dividing/webster.ts';
import { capacityOf, type Contender } from './filter.ts';
import { describeSpread, type Spread } from './spread-rules.ts';
import { groupsReached, homeOf, homesOf, SpreadSearch, type Preference } from './spread-search.ts';

export interface Load {
  /** The replicas that the clusters must have the capacity for together. */
  together: number;
  /** The replicas that each cluster gets whole. A preference, since Duplicated does not ask for room. */
  each: number;
}

const byStanding = (a: Contender, b: Contender) => a.reluctance - b.reluctance || a.tier - b.tier;
const byRank = (a: Contender, b: Contender) => byStanding(a, b) || capacityOf(b) - capacityOf(a) || byLot(a, b);

/** As in Karmada, the best region is the one that can carry its part of the load, then the one with most clusters. */
function inOrderOfRegion(pool: readonly Contender[], dimension: number, regions: number, load: Load): Contender[] {
  const carries = (clusters: Contender[]) =>
    load.together > 0
      ? Math.min(sum(clusters, capacityOf), Math.ceil(load.together / regions))
      : sum(clusters, (cluster) => Number(capacityOf(cluster) >= load.each));
  const byRegion = grouped(pool, (cluster) => homeOf(cluster, dimension));
  const best = [...byRegion.values()].sort((a, b) => carries(b) - carries(a) || b.length - a.length);
  return new Array<Contender>().concat(...best).sort(byStanding);
}

/** With a limit on regions, a search tries the regions in use before it opens the next best. */
function preferenceFor({ sparing, dimensions }: Spread, ranked: readonly Contender[], load: Load): Preference {
  if (sparing === undefined) return () => ranked;
  const byRegion = inOrderOfRegion(ranked, sparing, dimensions[sparing]?.min ?? 1, load);
  return (chosen) => {
    const homes = homesOf(chosen, sparing);
    return ranked.filter((cluster) => homes.has(homeOf(cluster, sparing))).concat(byRegion);
  };
}

/** Keeps all the clusters that have the template or, failing that, as many as it can, those with most replicas first. */
function completeSteadily(search: SpreadSearch, pool: readonly Contender[]): readonly Contender[] | undefined {
  const present = pool.filter((cluster) => cluster.present).sort((a, b) => b.held - a.held);
  const atomic = search.complete(present, pool);
  if (atomic || present.length === 0) return atomic;
  let best = search.complete([], pool);
  if (!best) return undefined;
  const kept: Contender[] = [];
  for (const cluster of present) {
    const found = search.complete([...kept, cluster], pool);
    if (found) kept.push(cluster);
    best = found ?? best;
  }
  return best;
}

/** Adds clusters, in their order, for as long as the maxima allow. */
function fill({ clusters, dimensions, sparing }: Spread, core: readonly Contender[], extras: readonly Contender[]) {
  const chosen = new Set(core);
  const limits = dimensions.map(({ max }, dimension) => {
    const homes = homesOf(core, dimension);
    return { homes, max: dimension === sparing ? homes.size : max };
  });
  for (const cluster of extras) {
    if (chosen.size >= clusters.max) break;
    if (!limits.every(({ homes, max }, dimension) => homes.size < max || homes.has(homeOf(cluster, dimension))))
      continue;
    chosen.add(cluster);
    limits.forEach(({ homes }, dimension) => homes.add(homeOf(cluster, dimension)));
  }
  return chosen;
}

function whyNot(spread: Spread, pool: readonly Contender[], { together }: Load, gaveUp: boolean): string {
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
  const wish = `spreadConstraints (${describeSpread(spread)})${together > 0 ? ` with room for ${replicasText(together)}` : ''}`;
  return gaveUp ? `a long search found no clusters that meet ${wish}` : `no set of clusters meets ${wish}`;
}

/** To show that nothing fits takes the longest search of all, and the templates of a policy would each repeat it. */
const hopeless = new WeakMap<Spread, Set<string>>();

function puzzleOf(pool: readonly Contender[], { together }: Load): string {
  return `${together} ${pool.map((cluster) => `${cluster.name}=${Math.min(capacityOf(cluster), together)}`).join()}`;
}

/**
 * The clusters that the constraints select, or why there are none. Those of `pool` must meet the minima and carry the
 * load; those of `spare` only take places that are left over.
 */
export function selectSpread(
  spread: Spread,
  pool: readonly Contender[],
  spare: readonly Contender[],
  load: Load,
): Set<Contender> | string {
  if (hopeless.get(spread)?.has(puzzleOf(pool, load))) return whyNot(spread, pool, load, false);
  const ranked = pool.toSorted(byRank);
  const search = new SpreadSearch(spread, load.together, preferenceFor(spread, ranked, load));
  const core = completeSteadily(search, ranked);
  if (core) return fill(spread, core, [...ranked, ...spare.toSorted(byRank)]);
  if (!search.gaveUp) hopeless.set(spread, (hopeless.get(spread) ?? new Set<string>()).add(puzzleOf(pool, load)));
  return whyNot(spread, pool, load, search.gaveUp);
}

/** Why the constraints left a cluster out. */
export function spreadClause(spread: Spread, chosen: readonly Contender[], cluster: Contender): string {
  for (const [index, dimension] of spread.dimensions.entries()) {
    const homes = homesOf(chosen, index);
    if (homes.has(homeOf(cluster, index)) || (homes.size < dimension.max && index !== spread.sparing)) continue;
    const taken = `${dimension.amount(homes.size)} (${[...homes].sort().join(', ')})`;
    return `its ${dimension.name} is ${homeOf(cluster, index)}, and spreadConstraints are met with ${taken}`;
  }
  const limit = `spreadConstraints allow ${count(spread.clusters.max, 'cluster')}`;
  const newcomers = chosen.filter(({ present }) => !present);
  if (newcomers.length === 0) return `${limit}, and those that have it keep it`;
  if (newcomers.some((other) => byRank(cluster, other) < 0)) return `${limit}, and others meet the rest of them better`;
  if (newcomers.every((other) => byStanding(other, cluster) < 0)) return `${limit}, and others come before it`;
  const least = Math.min(...newcomers.map(capacityOf));
  if (capacityOf(cluster) >= least) return `${limit}, and it lost a tie`;
  return `${limit}, and it has room for ${capacityOf(cluster)} where those chosen have room for ${least} or more`;
}
