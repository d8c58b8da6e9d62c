import type { Drift, Health, JsonObject, NotKept } from '@flotilla/core';

/** The rule that gave a verdict. */
export type HealthSource = 'BuiltIn' | 'Conventions' | 'Shipped' | 'ApplyPolicy' | `HealthRule/${string}`;

export interface Outcome {
  state: 'Applied' | 'Failed' | 'Retrying' | 'Waiting' | 'Removed' | 'Left';
  /** In CamelCase, for programs. */
  reason: string;
  message: string;
  observed?: Observation;
}

/** What is seen of an object whose Work is applied. */
export interface Observation {
  uid?: string;
  health: Health;
  healthSource?: HealthSource;
  /** The object's own `status`. */
  status?: JsonObject;
  /** Its `metadata.generation` and `spec.replicas`, against which that status is read. */
  generation?: number;
  replicas?: number;
  drift?: Drift[];
  /** With `drift`, while suspended: changes with any drifted value, also a masked one. It is shown to nobody. */
  driftHash?: string;
  notKept?: NotKept[];
  /** What the member warned of when the object was last written. */
  warnings?: string[];
}

export interface Report extends Outcome {
  workId: string;
  generation: number;
  at: number;
  /** How often another writer got in first, on the way to this outcome. */
  conflicts: number;
  /** A write undid drift on the way to it. */
  repaired?: boolean;
}
