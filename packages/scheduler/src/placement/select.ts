import { dividesByCapacity, strategyOf, type DivisionStrategy } from '@flotilla/core';
import { replicasText, type Division } from '../dividing/division.ts';
import { sum } from '../dividing/webster.ts';
import { assignReplicas } from './assign.ts';
import { filterClusters, type Feasible } from './filter.ts';
import type { Group } from './match.ts';
import type { PlacementRequest } from './request.ts';
import { capacityOf, penalty, penaltyForUse } from './score.ts';
import type { Spread } from './spread-rules.ts';
import { selectSpread } from './spread.ts';

export interface Fit {
  /** In order of name. */
  selected: Feasible[];
  /** Absent if each selected cluster gets the whole object. */
  division: Division | undefined;
  /** That of the least welcome cluster that it cannot do without. */
  penalty: number;
}

/** What came of trying one affinity group. */
export interface Selection {
  group: Group;
  feasible: Feasible[];
  /** A string says why the contenders will not do. Absent if there are none. */
  fit: Fit | string | undefined;
}

interface Task {
  strategy: DivisionStrategy;
  replicas: number;
  spread: Spread | undefined;
}

/** Whether a cluster that is not needed is taken all the same, as far as the spread has a place for it. */
function joinsAnyway(strategy: DivisionStrategy, cluster: Feasible): boolean {
  return strategy === 'Duplicated' || (strategy === 'StaticWeight' && !cluster.avoided);
}

/** Tries to do with the contenders whose reluctance is `level` at most. */
function fitAt(level: number, task: Task, feasible: Feasible[]): Fit | string | undefined {
  const { strategy, replicas, spread } = task;
  const pool = feasible.filter((cluster) => penaltyForUse(cluster) <= level);
  if (pool.length === 0) return undefined;
  const together = dividesByCapacity(strategy) ? replicas : 0;
  const capacity = sum(pool, capacityOf);
  if (capacity < together) return `the eligible clusters have room for ${capacity} of ${replicasText(replicas)}`;

  const isSpare = (cluster: Feasible) => penaltyForUse(cluster) > level && joinsAnyway(strategy, cluster);
  const load = { together, each: strategy === 'Duplicated' ? replicas : 0 };
  const chosen = spread && selectSpread(spread, pool, feasible.filter(isSpare), load);
  if (typeof chosen === 'string') return chosen;
  const selected = feasible.filter((cluster) =>
    chosen ? chosen.has(cluster) : penaltyForUse(cluster) <= level || isSpare(cluster),
  );
  const division = assignReplicas(strategy, replicas, selected);
  const isUsed = (cluster: Feasible) => penaltyForUse(cluster) > 0 && (division?.shares.has(cluster.name) ?? true);
  return { selected, division, penalty: level > 0 && selected.some(isUsed) ? level : penalty.none };
}

/**
 * Turns to less welcome clusters only as it must. One exception costs nothing: such a cluster may count toward a
 * spread without getting a replica, if the template can then stay where it is.
 */
function bestFit(task: Task, feasible: Feasible[]): Selection['fit'] {
  const present = (clusters: Feasible[]) => sum(clusters, (cluster) => Number(cluster.present));
  const staysPut = ({ selected }: Fit) => present(selected) === present(feasible);
  let best: Selection['fit'];
  for (const level of Object.values(penalty)) {
    if (!feasible.some((cluster) => penaltyForUse(cluster) === level)) continue;
    const fit = fitAt(level, task, feasible);
    const isFirst = typeof best !== 'object';
    if (isFirst) best = fit;
    if (typeof fit === 'object' && staysPut(fit) && (isFirst || fit.penalty === penalty.none)) return fit;
  }
  return best;
}

export function selectInGroup(request: PlacementRequest, group: Group, spread: Spread | undefined): Selection {
  const { replicas, rules } = request;
  const strategy = replicas === undefined ? 'Duplicated' : strategyOf(rules);
  const ranksByCapacity = spread !== undefined && replicas !== undefined && strategy === 'Duplicated';
  const feasible = filterClusters(group.matches, request, dividesByCapacity(strategy) || ranksByCapacity);
  return { group, feasible, fit: bestFit({ strategy, replicas: replicas ?? 0, spread }, feasible) };
}
