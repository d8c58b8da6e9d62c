import type { Difference, JsonObject, KeyedPath, Resource, Schema } from '@flotilla/core';

export interface Comparison {
  /** The manifest with this hub's marks, and with the live value wherever a field is ignored. */
  desired: Resource;
  live: JsonObject;
  schema: Schema;
  /** The live object as it should be. */
  merged: JsonObject;
  differences: Difference[];
  ignored: KeyedPath[];
  /** The manifest sets a field that the last applied one did not, even if the object already has that value. */
  setsMore: boolean;
  /** The member or its admission webhooks stored some field with another value than was sent. */
  wasAltered: boolean;
}

/** What to send. Only the executor sends it, after adding the fence. */
export type Action =
  | { type: 'nothing' }
  | { type: 'create'; body: Resource; byPost?: true }
  | { type: 'patch'; format: 'apply' | 'merge'; body: JsonObject }
  | { type: 'replace'; body: JsonObject };

/** Pure decisions on how to make a member's object match its Work. */
export interface Strategy {
  /** What the strategy keeps up to date on an existing object: the whole manifest, only the hub's marks, or nothing. */
  maintains: 'manifest' | 'marks' | 'nothing';
  /** Merge lists by an inferred key where the schema names none. */
  inferKeys: boolean;
  whenAbsent(desired: Resource): Action;
  whenPresent(comparison: Comparison): Action;
}

export const nothing: Action = { type: 'nothing' };

export const create = (body: Resource): Action => ({ type: 'create', body });
