import type { ObjectKey, PlacementRules } from '@flotilla/core';
import type { Target } from '@flotilla/store';
import type { FleetMember } from '../fleet/fleet.ts';

export type Candidate = Pick<FleetMember, 'name' | 'cluster' | 'down'>;

/** What is to be placed, and where it is now. */
export interface PlacementRequest {
  /** Seeds the breaking of ties, so that they do not favour one cluster. */
  template: ObjectKey;
  rules: PlacementRules;
  /** The whole fleet, in order of name. Requests share this list, and `rules`, so either may key a cache. */
  candidates: readonly Candidate[];
  /** Absent for a kind that has no replicas to divide. */
  replicas?: number;
  /** How many more of its replicas a cluster has room for. Not asked unless the rules need it. */
  room(cluster: string): number;
  /** Where it is. A taint keeps only new clusters out; these stay. */
  last: readonly Target[];
  /** The `affinityName` under which `last` was chosen. */
  lastGroup?: string;
  /** Choose and divide as for the first time, with the room that `last` would free. */
  fromScratch?: boolean;
  /** Clusters that it must not be on, each with the reason. */
  excluded: ReadonlyMap<string, string>;
  /** Clusters that it once had to leave. Where there is a choice, it goes back only if nothing else will do. */
  avoided: ReadonlySet<string>;
}

/** Why a choice came out as it did, for people. Made only when asked for. */
export interface Reasoning {
  /** For every candidate, a clause that says why it was taken or passed over. */
  clusters: Map<string, string>;
  /** The groups tried, the spread and the replica arithmetic, a step to a line. */
  steps: string[];
}

/** A choice is steady: given its own targets as `last`, it comes out the same, however the room has changed. */
export type Choice = (
  | { outcome: 'placed'; /** In order of name; never empty. */ targets: Target[]; group?: string }
  | { outcome: 'unplaceable'; /** A clause, such as "no cluster has the label env=prod". */ reason: string }
) & { reasoning(): Reasoning };
