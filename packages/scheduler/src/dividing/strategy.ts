import type { PlacementRules } from '@flotilla/core';

export type Strategy = 'Duplicated' | 'StaticWeight' | 'DynamicWeight' | 'Aggregated';

export function strategyOf({ replicaScheduling: scheduling }: PlacementRules): Strategy {
  if (!scheduling || scheduling.replicaSchedulingType === 'Duplicated') return 'Duplicated';
  if (scheduling.replicaDivisionPreference === 'Aggregated') return 'Aggregated';
  return scheduling.weightPreference?.dynamicWeight ? 'DynamicWeight' : 'StaticWeight';
}

export function dividesByRoom(strategy: Strategy): boolean {
  return strategy === 'DynamicWeight' || strategy === 'Aggregated';
}
