import { dividesByCapacity, strategyOf, type DivisionStrategy } from '@flotilla/core';
import { divideByRoom, divideNothing } from '../dividing/by-capacity.ts';
import { divideByWeight } from '../dividing/by-weight.ts';
import { replicasText, type Division } from '../dividing/division.ts';
import { sum } from '../dividing/webster.ts';
import { capacityOf, contendersOf, reluctance, type Contender } from './filter.ts';
import type { PlacementRequest } from './request.ts';
import type { Spread } from './spread-rules.ts';
import { selectSpread } from './spread.ts';
import type { Group } from './match.ts';

export interface Fit {
  /** In order of name. */
  selected: Contender[];
  /** Absent if each selected cluster gets the whole object. */
  division: Division | undefined;
  /** That of the least welcome cluster that it cannot do without. */
  reluctance: number;
}

/** What came of trying one affinity group. */
export interface Attempt {
  group: Group;
  contenders: Contender[];
  /** A string says why the contenders will not do. Absent if there are none. */
  fit: Fit | string | undefined;
}

interface Task {
  strategy: DivisionStrategy;
  replicas: number;
  spread: Spread | undefined;
}

/** A cluster that has the template is never unwelcome to keep it. */
function reluctanceToUse(cluster: Contender): number {
  return cluster.present ? reluctance.none : cluster.reluctance;
}

/** Whether a cluster that is not needed is taken all the same, as far as the spread has a place for it. */
function joinsAnyway(strategy: DivisionStrategy, cluster: Contender): boolean {
  return strategy === 'Duplicated' || (strategy === 'StaticWeight' && !cluster.avoided);
}

function divide({ strategy, replicas }: Task, selected: Contender[]): Division | undefined {
  if (strategy === 'Duplicated') return undefined;
  if (strategy === 'StaticWeight') return divideByWeight(replicas, selected);
  return replicas === 0 ? divideNothing(selected) : divideByRoom(replicas, selected, strategy === 'Aggregated');
}

/** Tries to do with the contenders whose reluctance is `level` at most. */
function fitAt(level: number, task: Task, contenders: Contender[]): Fit | string | undefined {
  const { strategy, replicas, spread } = task;
  const pool = contenders.filter((cluster) => reluctanceToUse(cluster) <= level);
  if (pool.length === 0) return undefined;
  const together = dividesByCapacity(strategy) ? replicas : 0;
  const capacity = sum(pool, capacityOf);
  if (capacity < together) return `the eligible clusters have room for ${capacity} of ${replicasText(replicas)}`;

  const isSpare = (cluster: Contender) => reluctanceToUse(cluster) > level && joinsAnyway(strategy, cluster);
  const load = { together, each: strategy === 'Duplicated' ? replicas : 0 };
  const chosen = spread && selectSpread(spread, pool, contenders.filter(isSpare), load);
  if (typeof chosen === 'string') return chosen;
  const selected = contenders.filter((cluster) =>
    chosen ? chosen.has(cluster) : reluctanceToUse(cluster) <= level || isSpare(cluster),
  );
  const division = divide(task, selected);
  const isUsed = (cluster: Contender) => reluctanceToUse(cluster) > 0 && (division?.shares.has(cluster.name) ?? true);
  return { selected, division, reluctance: level > 0 && selected.some(isUsed) ? level : reluctance.none };
}

/**
 * Turns to less welcome clusters only as it must. One exception costs nothing: such a cluster may count toward a
 * spread without getting a replica, if the template can then stay where it is.
 */
function bestFit(task: Task, contenders: Contender[]): Attempt['fit'] {
  const present = (clusters: Contender[]) => sum(clusters, (cluster) => Number(cluster.present));
  const staysPut = ({ selected }: Fit) => present(selected) === present(contenders);
  let best: Attempt['fit'];
  for (const level of Object.values(reluctance)) {
    if (!contenders.some((cluster) => reluctanceToUse(cluster) === level)) continue;
    const fit = fitAt(level, task, contenders);
    const isFirst = typeof best !== 'object';
    if (isFirst) best = fit;
    if (typeof fit === 'object' && staysPut(fit) && (isFirst || fit.reluctance === reluctance.none)) return fit;
  }
  return best;
}

export function attempt(request: PlacementRequest, group: Group, spread: Spread | undefined): Attempt {
  const { replicas, rules } = request;
  const strategy = replicas === undefined ? 'Duplicated' : strategyOf(rules);
  const ranksByRoom = spread !== undefined && replicas !== undefined && strategy === 'Duplicated';
  const contenders = contendersOf(group.matches, request, dividesByCapacity(strategy) || ranksByRoom);
  return { group, contenders, fit: bestFit({ strategy, replicas: replicas ?? 0, spread }, contenders) };
}
