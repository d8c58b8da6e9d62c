import type { JsonObject, KindInfo, ObjectRef, Schema } from '@flotilla/core';
import type { Outcome, ReleasedWork } from '@flotilla/store';
import type { Inspection, InspectionRequest } from '../health/inspector.ts';
import type { Member } from '../member/member.ts';
import type { Strategy } from '../strategies/strategy.ts';
import type { Attempts } from './attempts.ts';
import type { DeletionLocks } from './deletion-locks.ts';
import type { Namespaces } from './namespaces.ts';

/** What one step on one object works with. */
export interface Step {
  member: Member;
  namespaces: Namespaces;
  locks: DeletionLocks;
  ref: ObjectRef;
  attempts: Attempts;
  /** The object as seen before the Work was read. Absent if it has not been seen; null if there is none. */
  live: JsonObject | null | undefined;
  /** Its last state, if the watch saw it go. */
  lastSeen: JsonObject | undefined;
  /** To be told of the object as a write left it. */
  updateCache(written: JsonObject): void;
  /** Gives the object's health. */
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

/** How it ended, or the path to read before deciding again. */
export type StepResult = (Outcome | { state: 'Read'; path: string; conflict: boolean }) & {
  /** Look again after this long, even if nothing is seen to change. */
  requeueAfterMs?: number;
};
