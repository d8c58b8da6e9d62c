import type { Assignee } from '../dividing/by-capacity.ts';
import type { Weighted } from '../dividing/by-weight.ts';
import { hashOf, tieBreakerOf } from '../dividing/tie-breaker.ts';
import type { Group, Match } from './match.ts';
import type { PlacementRequest } from './request.ts';
import { penalty } from './score.ts';

/** A cluster that passed the filters. */
export interface Feasible extends Assignee, Weighted {
  groups: string[][];
  avoided: boolean;
}

/** Kubernetes counts replicas in 32 bits, so more capacity than this makes no difference. */
const maxReplicas = 2 ** 31 - 1;

/** The filter that rejects a cluster which the affinity matched. `isThere` means that it has the template now. */
export function filterReason(
  match: Match,
  { excluded, replicas }: PlacementRequest,
  isThere: boolean,
): 'excluded' | 'overflow' | 'taint' | 'spread' | undefined {
  if (excluded.has(match.name)) return 'excluded';
  if (match.tier > 0 && replicas === undefined) return 'overflow';
  if (match.taint && !isThere) return 'taint';
  return match.lacks === undefined ? undefined : 'spread';
}

export function filterClusters({ matches }: Group, request: PlacementRequest, needsCapacity: boolean): Feasible[] {
  const { fromScratch = false, replicas } = request;
  const seed = hashOf(request.template);
  // A target without a share has the whole workload.
  const last = new Map(request.last.map((target) => [target.cluster, target.replicas ?? replicas ?? 0]));
  return matches
    .filter((match) => !filterReason(match, request, last.has(match.name)))
    .map(({ name, hash, tier, weight, groups, down }) => {
      const had = last.get(name);
      const assigned = fromScratch ? 0 : (had ?? 0);
      const free = needsCapacity ? Math.max(0, Math.min(Math.floor(request.room(name)), maxReplicas)) : 0;
      const avoided = had === undefined && request.avoided.has(name);
      return {
        name,
        tier,
        weight,
        groups,
        assigned,
        avoided,
        room: free + (had ?? 0) - assigned,
        present: had !== undefined && !fromScratch,
        // Objects without replicas break ties by name, so that the objects of one policy end up together.
        tieBreaker: replicas === undefined ? 0 : tieBreakerOf(seed, hash),
        penalty: down ? penalty.down : avoided ? penalty.avoided : penalty.none,
      };
    });
}
