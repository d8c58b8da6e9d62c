import { taintKeys } from '@flotilla/core';
import { deployment, key } from '../world.fixture.ts';

export const web = deployment({ replicas: 6 });
export const divided = {
  replicaScheduling: { replicaSchedulingType: 'Divided', replicaDivisionPreference: 'Weighted' },
};
export const inTurn = {
  clusterAffinities: ['a', 'b', 'c'].map((name) => ({ affinityName: name, clusterNames: [name] })),
};
export const evict = { key: 'maintenance', effect: 'NoExecute' };
export const drain = [taintKeys.cordoned, taintKeys.draining].map((taint) => ({ key: taint, effect: 'NoSchedule' }));

export function rebalance(world) {
  world.draft.put('bindings', { ...world.draft.get('bindings', key(web)), rebalance: true });
  return world;
}
