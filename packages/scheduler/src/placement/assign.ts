import type { DivisionStrategy } from '@flotilla/core';
import type { Target } from '@flotilla/store';
import { divideByCapacity, divideNothing } from '../dividing/by-capacity.ts';
import { divideByWeight } from '../dividing/by-weight.ts';
import type { Division } from '../dividing/division.ts';
import type { Feasible } from './filter.ts';

/** Divides the replicas among the selected clusters. Undefined if each cluster gets the whole object. */
export function assignReplicas(
  strategy: DivisionStrategy,
  replicas: number,
  selected: Feasible[],
): Division | undefined {
  if (strategy === 'Duplicated') return undefined;
  if (strategy === 'StaticWeight') return divideByWeight(replicas, selected);
  return replicas === 0 ? divideNothing(selected) : divideByCapacity(replicas, selected, strategy === 'Aggregated');
}

export function targetsOf(selected: readonly Feasible[], division: Division | undefined): Target[] {
  if (!division) return selected.map(({ name }) => ({ cluster: name }));
  const { shares } = division;
  return selected
    .filter(({ name }) => shares.has(name))
    .map(({ name }) => ({ cluster: name, replicas: shares.get(name) }));
}
