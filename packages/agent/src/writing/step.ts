import { describeRef } from '@flotilla/core';
import type { JsonObject, KindInfo, ObjectRef, Resource, Schema } from '@flotilla/core';
import type { Outcome, ReleasedWork } from '@flotilla/store';
import type { Inspection, InspectionRequest } from '../health/inspector.ts';
import type { Member } from '../member/member.ts';
import { markedFor } from '../member/ownership.ts';
import type { Strategy } from '../strategies/strategy.ts';
import type { Attempts } from './attempts.ts';
import type { DeletionLocks } from './deletion-locks.ts';
import type { Namespaces } from './namespaces.ts';

/** What one step of a reconcile works with. A step ends in an outcome, or asks for the object to be read again. */
export interface Step {
  member: Member;
  namespaces: Namespaces;
  locks: DeletionLocks;
  ref: ObjectRef;
  attempts: Attempts;
  /** The object as seen before the Work was read. Undefined if it has not been read; null if it does not exist. */
  live: JsonObject | null | undefined;
  /** The object's final state, if the watch saw it deleted. */
  lastSeen: JsonObject | undefined;
  updateCache(written: JsonObject): void;
  inspect(request: Omit<InspectionRequest, 'key' | 'healthRules' | 'history'>): Promise<Inspection>;
}

/** A step, with the Work that it applies and what the member says of that Work's kind. */
export interface ApplyContext {
  step: Step;
  work: ReleasedWork;
  strategy: Strategy;
  kind: KindInfo;
  schema: Schema;
}

/** The manifest last applied, with the hub's marks. */
export function lastAppliedIn({ attempts, member }: Step): Resource | undefined {
  return attempts.record.applied && markedFor(attempts.record.applied, member.hubName);
}

export const logFieldsOf = ({ ref }: Step, work: ReleasedWork) => ({ object: describeRef(ref), workId: work.id });

/** A step's outcome, or the path to read before the next step. */
export type StepResult = (Outcome | { state: 'Read'; path: string; conflict: boolean }) & {
  /** Reconcile again after this long, even without a watch event. */
  requeueAfterMs?: number;
};
