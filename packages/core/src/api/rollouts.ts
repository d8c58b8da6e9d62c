import { z } from 'zod';
import type { ObjectRef } from '../objects/identity.ts';

/**
 * - Superseded: a newer revision came before it was complete.
 * - Failed: it stands still until it is resumed, undone or superseded.
 */
export type RevisionState = 'Progressing' | 'Complete' | 'Superseded' | 'Failed' | 'RolledBack';

/**
 * - Idle: it has no revision yet. Settling: single writes are being gathered into the next revision.
 * - Paused: by hand. Blocked: by unreachable clusters, a suspension or the deletion brake; it goes on by itself.
 */
export type RolloutPhase =
  Exclude<RevisionState, 'Superseded'> | 'Idle' | 'Settling' | 'Soaking' | 'AwaitingApproval' | 'Paused' | 'Blocked';

export interface RolloutSummary {
  policy: ObjectRef;
  /** The latest. */
  revision?: number;
  phase: RolloutPhase;
  message: string;
}

export interface StageStatus {
  name: string;
  /** Stopped: the revision was rolled back. */
  state: 'Done' | 'Active' | 'Waiting' | 'Stopped';
  approval?: 'Needed' | 'Given';
  /** Those that have, or are to get, one of the rollout's templates. */
  clusters: {
    name: string;
    /** What it is given. Absent before the first. */
    revision?: number;
    state: 'Healthy' | 'Progressing' | 'Failed' | 'Blocked' | 'Unreachable' | 'Waiting';
    message?: string;
  }[];
}

export interface RevisionRecord {
  number: number;
  state: RevisionState;
  /** Why it failed or was taken back. */
  message?: string;
  /** It was taken back by `undo`, and not for a failure. */
  undone?: boolean;
  createdAt: number;
  endedAt?: number;
  /** How many templates it changed, and the first few of them. */
  changed: { count: number; some: ObjectRef[] };
}

export interface RolloutStatus extends RolloutSummary {
  /** What a rollback goes back to. */
  lastGood?: number;
  /** It was rolled back, and a cluster that can be reached has yet to take the good revision. */
  restoring?: boolean;
  stages: StageStatus[];
  /** Oldest first. */
  history: RevisionRecord[];
}

const named = { name: z.string(), /** Absent or empty for a ClusterRolloutPolicy. */ namespace: z.string().optional() };

export const rolloutRequestSchema = z.discriminatedUnion('action', [
  z.strictObject({ ...named, action: z.enum(['status', 'pause', 'resume']) }),
  z.strictObject({ ...named, action: z.literal('approve'), allStages: z.boolean().optional() }),
  z.strictObject({ ...named, action: z.literal('undo'), toRevision: z.int().optional() }),
]);

export type RolloutRequest = z.infer<typeof rolloutRequestSchema>;
