import { byPreference, type Assignee } from '../dividing/by-capacity.ts';
import { byTieBreaker } from '../dividing/webster.ts';

/** The first part of a cluster's score. Lower is better. */
export const penalty = { none: 0, avoided: 1, down: 2 } as const;

/** A cluster that already has the template keeps it at no penalty. */
export function penaltyForUse(cluster: Assignee): number {
  return cluster.present ? penalty.none : cluster.penalty;
}

export function capacityOf({ assigned, room }: Assignee): number {
  return assigned + room;
}

/** Sorts the best cluster first: by penalty, overflow tier, capacity, and then the tie-breaker. */
export function byScore(a: Assignee, b: Assignee): number {
  return byPreference(a, b) || capacityOf(b) - capacityOf(a) || byTieBreaker(a, b);
}
