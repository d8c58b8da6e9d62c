import type { ApplyRules, WaitReason, ObjectKey, OverridePolicy, RevisionRecord, RolloutPhase } from '@flotilla/core';
import type { Deletion, Placement, StoredObject, Work } from './rows.ts';

/** All that says what a template's clusters should have. */
export interface DesiredState {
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
export interface StateSnapshot {
  revision: number;
  desired: DesiredState;
}

/** A change that is in no revision yet. */
export interface PendingSnapshot {
  desired: DesiredState;
  /** When it last changed. */
  at: number;
  /** When it first changed, if that was earlier. */
  since?: number;
  /** It came in an atomic apply, so there is no more to wait for. */
  atomic: boolean;
}

/** A change that was rolled back, and that later revisions leave out since they are not meant to mend it. */
export interface WithdrawnChange {
  desired: DesiredState;
  /** The revision that was rolled back, and why. */
  revision: number;
  message: string;
}

export interface StagedWaitReason extends WaitReason {
  cluster: string;
  /** What waits is the copy's removal. */
  removes?: boolean;
  /** What waits is a workload that is to run no pod. */
  idle?: boolean;
}

/** A copy that a change of the fleet took away or replaced while its cluster was trying a revision. */
export interface LostCopy {
  cluster: string;
  stage: string;
  /** The rollout's attempt. The loss counts in no other. */
  attempt: number;
  /** A clause, such as "the cluster is drained". */
  reason: string;
  /** What was wrong with the copy. Absent if it was healthy, or its cluster was down. */
  trouble?: string;
  /** The cluster still has a copy, but with other content. */
  replaced?: boolean;
}

/** A template under a rollout policy. */
export interface Staged {
  template: ObjectKey;
  rollout: ObjectKey;
  /** Oldest first. */
  snapshots: StateSnapshot[];
  pending?: PendingSnapshot;
  withdrawn?: WithdrawnChange;
  /** The store's version when the newest source was taken. */
  observedVersion: number;
  /** What its clusters had before its first edition, if that was a change. */
  before?: Pick<Work, 'cluster' | 'templateUid' | 'manifestId' | 'options' | 'dependencies' | 'share'>[];
  /** The clusters that had an unfinished revision of it under another policy. They keep that until their stage comes. */
  inherited?: string[];
  /** That policy's rollout was paused. */
  inheritsPause?: boolean;
  waitReasons: StagedWaitReason[];
  lostCopies?: LostCopy[];
  /** As a binding's, for the earlier editions that clusters still get. */
  watches: string[];
}

export function newestDesiredState(staged: Staged | undefined): DesiredState | undefined {
  return (staged?.pending ?? staged?.withdrawn ?? staged?.snapshots.at(-1))?.desired;
}

/** A cluster that is given another revision than the last good one. */
export interface ClusterRevision {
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
  /** The stages that had passed when a later one started. */
  passed?: string[];
  approved: string[];
  /** It needs no approval and no soak. */
  expedited?: boolean;
  /** It was cut while single writes still came, so it gives an unhealthy cluster no new deadline. */
  unsettled?: boolean;
}

/** The state of one rollout policy. */
export interface Rollout {
  policy: ObjectKey;
  /** Oldest first. */
  history: RevisionRecord[];
  /** The last revision that was seen to work. Every cluster without a position is given it. */
  good?: number;
  /** Its templates ran before its first revision, so there is something to go back to without a good one. */
  hasBaseline?: boolean;
  /** Counts the revisions, and each new try of one. */
  attempt?: number;
  /** By member ID: the newest revision that a cluster had been given when it was taken back. */
  rolledBackFrom?: Record<string, number>;
  clusterRevisions: ClusterRevision[];
  progress: Progress;
  paused?: boolean;
  phase: RolloutPhase;
  message: string;
  /** In the phase AwaitingApproval. */
  awaitedStage?: string;
  /** The row outlives its policy, to keep a failed revision from the clusters. */
  policyDeleted?: boolean;
}
