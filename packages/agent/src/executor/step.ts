import type { JsonObject, ObjectRef } from '@flotilla/core';
import type { Outcome } from '@flotilla/store';
import type { Member } from '../member/member.ts';
import type { Attempts } from './attempts.ts';
import type { Containers } from './containers.ts';
import type { Namespaces } from './namespaces.ts';

/** What one step on one object works with. */
export interface Step {
  member: Member;
  namespaces: Namespaces;
  containers: Containers;
  ref: ObjectRef;
  attempts: Attempts;
  /** The object as just read, before the Work was. Absent if it has not been read; null if there is none. */
  live: JsonObject | null | undefined;
}

/** How it ended, or the path to read before deciding again. */
export type StepResult = Outcome | { state: 'Read'; path: string; conflict: boolean };
