import type { Difference, JsonObject, KeyedPath, Resource, Schema } from '@flotilla/core';

/** A Work beside its live object. */
export interface Comparison {
  /** The manifest with this hub's marks, and with the live value wherever a field is ignored. */
  desired: Resource;
  live: JsonObject;
  schema: Schema;
  /** The live object as it should be. */
  merged: JsonObject;
  differences: Difference[];
  ignored: KeyedPath[];
  /** The manifest sets a field that it did not when it was last applied, though perhaps to the value that it has. */
  setsMore: boolean;
  /** The member, or its admission webhooks, stored some field otherwise than it was sent. */
  wasAltered: boolean;
}

/** What to send. The executor adds the fence, and is the only one to send it. */
export type Action =
  | { type: 'nothing' }
  | { type: 'create'; body: Resource; byPost?: true }
  | { type: 'patch'; format: 'apply' | 'merge'; body: JsonObject }
  | { type: 'replace'; body: JsonObject };

/** Pure decisions on how to make a member's object what its Work wants. */
export interface Strategy {
  /** What it keeps as the manifest has it: all of that, only the hub's marks, or nothing. */
  maintains: 'manifest' | 'marks' | 'nothing';
  /** Merge lists by a key that their schema does not name. */
  inferKeys: boolean;
  whenAbsent(desired: Resource): Action;
  whenPresent(comparison: Comparison): Action;
}

export const nothing: Action = { type: 'nothing' };

export const create = (body: Resource): Action => ({ type: 'create', body });
