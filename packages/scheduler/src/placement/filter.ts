import { drawLot, hashOf } from '../dividing/tie-breaker.ts';
import type { Host } from '../dividing/by-capacity.ts';
import type { Weighted } from '../dividing/by-weight.ts';
import type { PlacementRequest } from './request.ts';
import type { Match } from './match.ts';

/** How unwillingly a cluster is given something new. */
export const reluctance = { none: 0, avoided: 1, down: 2 } as const;

/** A cluster that may have this template. */
export interface Contender extends Host, Weighted {
  groups: string[][];
  /** It has the template, and is to keep it if it can. */
  present: boolean;
  /** It once had to leave this cluster, and has not been back. */
  avoided: boolean;
}

/** Kubernetes counts replicas in 32 bits, so more room than this makes no difference. */
const mostRoom = 2 ** 31 - 1;

export function capacityOf({ held, room }: Contender): number {
  return held + room;
}

/** What keeps a cluster out although an affinity takes it. `isThere` if it has the template now. */
export function obstacleTo(
  match: Match,
  { barred, replicas }: PlacementRequest,
  isThere: boolean,
): 'barred' | 'overflow' | 'taint' | 'spread' | undefined {
  if (barred.has(match.name)) return 'barred';
  if (match.tier > 0 && replicas === undefined) return 'overflow';
  if (match.taint && !isThere) return 'taint';
  return match.lacks === undefined ? undefined : 'spread';
}

export function contendersOf(matches: readonly Match[], request: PlacementRequest, needsRoom: boolean): Contender[] {
  const { afresh = false, replicas } = request;
  const seed = hashOf(request.template);
  // A target without a share has the whole workload.
  const last = new Map(request.last.map((target) => [target.cluster, target.replicas ?? replicas ?? 0]));
  return matches
    .filter((match) => !obstacleTo(match, request, last.has(match.name)))
    .map(({ name, hash, tier, weight, groups, down }) => {
      const had = last.get(name);
      const held = afresh ? 0 : (had ?? 0);
      const free = needsRoom ? Math.max(0, Math.min(Math.floor(request.room(name)), mostRoom)) : 0;
      const avoided = had === undefined && request.avoided.has(name);
      return {
        name,
        tier,
        weight,
        groups,
        held,
        avoided,
        room: free + (had ?? 0) - held,
        present: had !== undefined && !afresh,
        // Objects without replicas draw no lots, so that those of one policy end up together.
        lot: replicas === undefined ? 0 : drawLot(seed, hash),
        reluctance: reluctance[down ? 'down' : avoided ? 'avoided' : 'none'],
      };
    });
}
