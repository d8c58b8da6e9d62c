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

/** The observed state of an object whose Work is applied. */
export interface Observation {
  uid?: string;
  health: Health;
  healthSource?: HealthSource;
  /** The object's own `status`. */
  status?: JsonObject;
  /** The object's `metadata.generation` and `spec.replicas`, which are needed to interpret its status. */
  generation?: number;
  replicas?: number;
  drift?: Drift[];
  /** Set with `drift` while suspended. Changes with any drifted value, even a masked one, so it is never shown. */
  driftHash?: string;
  notKept?: NotKept[];
  /** The member's warnings about the last write to the object. */
  warnings?: string[];
}

export interface Report extends Outcome {
  workId: string;
  generation: number;
  at: number;
  /** How many conflicts with other writers this reconcile met. */
  conflicts: number;
  /** This reconcile repaired drift. */
  repaired?: boolean;
}
