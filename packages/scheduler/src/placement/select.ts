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
  selected: Feasible[];
  /** Undefined if each selected cluster gets the whole object. */
  division: Division | undefined;
  /** The highest penalty among the clusters that the placement needs. */
  penalty: number;
}

export interface Selection {
  group: Group;
  feasible: Feasible[];
  /** A string says why the feasible clusters are not enough. Undefined if no cluster is feasible. */
  fit: Fit | string | undefined;
}

interface Task {
  strategy: DivisionStrategy;
  replicas: number;
  spread: Spread | undefined;
}

/** Whether a penalized cluster is selected although it is not needed, as far as the spread allows. */
function joinsAnyway(strategy: DivisionStrategy, cluster: Feasible): boolean {
  return strategy === 'Duplicated' || (strategy === 'StaticWeight' && !cluster.avoided);
}

/** Selects and assigns among the clusters whose penalty is at most `level`. */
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
 * Uses penalized clusters only when it must. One exception is free: such a cluster may count toward a spread without
 * getting a replica, if that lets the template stay where it is.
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
  const feasible = filterClusters(group, request, dividesByCapacity(strategy) || ranksByCapacity);
  return { group, feasible, fit: bestFit({ strategy, replicas: replicas ?? 0, spread }, feasible) };
}
