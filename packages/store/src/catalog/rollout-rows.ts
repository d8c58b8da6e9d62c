import type { ApplyRules, Hold, ObjectKey, OverridePolicy, RevisionRecord, RolloutPhase } from '@flotilla/core';
import type { Deletion, Placement, StoredObject, Work } from './rows.ts';

/** All that says what a template's clusters should have. */
export interface Source {
  template?: Pick<StoredObject, 'uid' | 'body' | 'exported' | 'adopt'>;
  overrides: OverridePolicy[];
  rules: ApplyRules;
  /** Absent if nothing has ever wanted the template anywhere. */
  placements?: Placement[];
  /** What the policy waits for before it sends anything. */
  missing?: string;
  deletions: Deletion[];
}

/** A template as it stands from one revision of a rollout on. */
export interface Edition {
  revision: number;
  source: Source;
}

/** A change that is in no revision yet. */
export interface PendingEdition {
  source: Source;
  /** When it last changed. */
  at: number;
  /** It came in an atomic apply, so there is no more to wait for. */
  whole: boolean;
}

/** A template under a rollout policy. */
export interface Staged {
  template: ObjectKey;
  rollout: ObjectKey;
  /** Oldest first. */
  editions: Edition[];
  pending?: PendingEdition;
  /** The store's version when the newest source was taken. */
  seen: number;
  /** What its clusters had before its first edition, if that was a change. */
  before?: Pick<Work, 'cluster' | 'templateUid' | 'revision' | 'options' | 'dependencies' | 'share'>[];
  holds: (Hold & { cluster: string })[];
  /** As a binding's, for the earlier editions that clusters still get. */
  watches: string[];
}

/** A cluster that is given another revision than the last good one. */
export interface Position {
  cluster: string;
  revision: number;
  /** The stage in which it was given that. It stays in it, whatever becomes of its labels. */
  stage: string;
  /** It has something that has not proved itself yet, so its stage must soak. */
  changed: boolean;
  /** How much of its deadline it had used before `waitingSince`. */
  waitedMs: number;
  /** Present while its deadline runs. */
  waitingSince?: number;
}

/** How far the latest revision is. */
export interface Progress {
  /** The last stage that has started. */
  stage?: string;
  /** Since when that stage has been healthy throughout. */
  healthySince?: number;
  approved: string[];
  /** It needs no approval and no soak. */
  hurried?: boolean;
}

/** The state of one rollout policy. */
export interface Rollout {
  policy: ObjectKey;
  /** Oldest first. */
  history: RevisionRecord[];
  /** What every cluster without a position is given. */
  good?: number;
  positions: Position[];
  progress: Progress;
  paused?: boolean;
  phase: RolloutPhase;
  message: string;
}
