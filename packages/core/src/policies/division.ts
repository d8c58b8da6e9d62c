import type { PlacementRules } from './placement.ts';

export type DivisionStrategy = 'Duplicated' | 'StaticWeight' | 'DynamicWeight' | 'Aggregated';

export function strategyOf({ replicaScheduling: scheduling }: PlacementRules): DivisionStrategy {
  if (!scheduling || scheduling.replicaSchedulingType === 'Duplicated') return 'Duplicated';
  if (scheduling.replicaDivisionPreference === 'Aggregated') return 'Aggregated';
  return scheduling.weightPreference?.dynamicWeight ? 'DynamicWeight' : 'StaticWeight';
}

export function dividesByCapacity(strategy: DivisionStrategy): boolean {
  return strategy === 'DynamicWeight' || strategy === 'Aggregated';
}
