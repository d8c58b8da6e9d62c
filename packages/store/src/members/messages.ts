import type { MemberAccess, Resource, Scale } from '@flotilla/core';

export interface MemberConfig extends Scale {
  hubName: string;
  access: MemberAccess;
}

/** How a Work is to be applied. */
export interface WorkOptions {
  /** Take over an object that this hub does not own. */
  overwrite: boolean;
}

/** The only thing that makes an agent delete. */
export interface Tombstone {
  /** The object is to stay on the member, for this reason. */
  keep?: string;
}

/** A Work as its agent gets it. */
export interface ReleasedWork {
  id: string;
  generation: number;
  templateUid: string;
  revision: string;
  manifest: Resource;
  options: WorkOptions;
  tombstone?: Tombstone;
}

export function stampOf({ id, generation }: { id: string; generation: number }): string {
  return `${id}:${generation}`;
}

/** What an agent remembers of one member object, so that whoever serves the cluster next can go on safely. */
export interface ObjectRecord {
  /** The object as last seen. A write carries both, and the member refuses it if either is stale. */
  fence?: { uid: string; resourceVersion: string };
  applied?: { workId: string; templateUid: string; revision: string };
  /** A write was sent and its result never seen. It may still arrive. */
  unconfirmedWrite?: boolean;
  /** Creates whose results were never seen. No fence stops one of these once the object is gone. */
  unconfirmedCreates?: { lastAt: number; workIds: string[] };
  /** The Work's tombstone was carried out. Kept for as long as such a create may bring the object back. */
  removed?: boolean;
  /** How this tombstone was carried out. A job that repeats does not do it again, knowing less than the first. */
  finished?: { stamp: string; outcome: Outcome };
  /** Tries in a row that did not settle this generation of this Work. */
  setbacks?: { stamp: string; count: number };
}

export interface Outcome {
  state: 'Applied' | 'Failed' | 'Retrying' | 'Waiting' | 'Removed' | 'Left';
  /** In CamelCase, for programs. */
  reason: string;
  message: string;
}

export interface Report extends Outcome {
  workId: string;
  generation: number;
  at: number;
  /** How often another writer got in first, on the way to this outcome. */
  conflicts: number;
}

export interface Heartbeat {
  ready: boolean;
  reason: string;
  message: string;
  at: number;
  agent?: string;
  kubernetesVersion?: string;
  kindsHash?: string;
}

/** What the hub may ask of an agent, and the answer to each. */
export interface Questions {
  /** Remove the service account. */
  leave: { question: object; answer: { left: { object: string; reason: string }[] } };
}

export type QuestionType = keyof Questions;

export type Question<Type extends QuestionType = QuestionType> = {
  [T in Type]: { type: T } & Questions[T]['question'];
}[Type];

export type Answer<T extends QuestionType = QuestionType> = Questions[T]['answer'];
