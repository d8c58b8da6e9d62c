import type { ObjectKey, PlacementRules } from '@flotilla/core';
import type { Target } from '@flotilla/store';
import type { FleetMember } from '../fleet/fleet.ts';

export type Candidate = Pick<FleetMember, 'name' | 'cluster' | 'down'>;

export interface PlacementRequest {
  /** Seeds the tie-breaker, so that ties do not always favour one cluster. */
  template: ObjectKey;
  rules: PlacementRules;
  /** The whole fleet, in order of name. Requests share this list, and `rules`, so either may key a cache. */
  candidates: readonly Candidate[];
  /** Absent for a kind that has no replicas to divide. */
  replicas?: number;
  /** How many more replicas a cluster can take. Called only if the rules need it. */
  room(cluster: string): number;
  /** The current targets. A taint keeps the template off new clusters only, so these stay. */
  last: readonly Target[];
  /** The `affinityName` under which `last` was chosen. */
  lastGroup?: string;
  /** Place as for the first time, counting the replicas of `last` as free capacity. */
  fromScratch?: boolean;
  /** Clusters that the template must not be on, each with the reason. */
  excluded: ReadonlyMap<string, string>;
  /** Clusters that the template once had to leave. It returns to one only if no other will do. */
  avoided: ReadonlySet<string>;
}

/** The explanation of a choice. Built only on request. */
export interface Reasoning {
  /** For every candidate, a clause that says why it was taken or passed over. */
  clusters: Map<string, string>;
  /** The groups tried, the spread and the replica arithmetic, one step per line. */
  steps: string[];
}

/** A choice is stable: with its own targets as `last`, it comes out the same, however capacity has changed. */
export type Choice = (
  | { outcome: 'placed'; /** In order of name; never empty. */ targets: Target[]; group?: string }
  | { outcome: 'unplaceable'; /** A clause, such as "no cluster has the label env=prod". */ reason: string }
) & { reasoning(): Reasoning };
