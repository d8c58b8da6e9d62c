import { z } from 'zod';
import type { Health } from '../health/health.ts';
import type { Json } from '../json/value.ts';
import type { ObjectRef } from '../objects/identity.ts';
import { applicationName } from '../objects/names.ts';
import { refsSchema } from './apply.ts';
import type { RolloutSummary } from './rollouts.ts';
import type { SuspensionStatus } from './suspensions.ts';

export const statusRequestSchema = z.strictObject({
  /** A policy stands for the templates that it selects. */
  objects: refsSchema.optional(),
  app: applicationName.optional(),
  namespace: z.string().optional(),
  /** The `version` that an apply or a delete answered with. The status then says which of `objects` are `superseded`. */
  since: z.int().optional(),
});

export type StatusRequest = z.infer<typeof statusRequestSchema>;

export const retryRequestSchema = statusRequestSchema.omit({ since: true }).extend({ cluster: z.string().optional() });

export type RetryRequest = z.infer<typeof retryRequestSchema>;

export interface RetryResult {
  works: (ObjectRef & { cluster: string })[];
}

/**
 * - Pending: on its way. Waiting: for something that it needs. Retrying: after an error that should pass.
 * - Failed: refused by the member, or blocked by an object that is not this hub's.
 * - Left: no longer wanted there, but not safe to delete.
 * - Unknown: the cluster cannot be reached, so nothing is known.
 * - Held: the hub keeps a change or a removal back; the cluster keeps what it has.
 */
export type WorkState =
  'Pending' | 'Waiting' | 'Retrying' | 'Applied' | 'Failed' | 'Held' | 'Removing' | 'Left' | 'Unknown';

/** Why a cluster does not get what is wanted. */
export interface WaitReason {
  kind:
    | 'Suspended'
    | 'Prerequisite'
    | 'OverrideFailed'
    | 'Replacement'
    | 'Retained'
    | 'Brake'
    | 'Rollout'
    | 'Removing'
    | 'Orphaned';
  /** A clause that can follow "because". */
  reason: string;
}

/** A field that someone has changed on a member. An empty field means the whole object, which was deleted. */
export interface Drift {
  field: string;
  wanted?: Json;
  actual?: Json;
  /** The field manager that set it, where the member knows one. */
  changedBy?: string;
  /** It agrees with the content that waits for its rollout stage, so it is not repaired. */
  awaited?: boolean;
}

/** A field in which the member took a write, and did not store what it said. */
export interface NotKept {
  field: string;
  /** Dropped: the template sets it, and the member lacks it. StillSet: the template dropped it, and the member has it. */
  how: 'Dropped' | 'StillSet';
}

export interface TargetStatus {
  cluster: string;
  state: WorkState;
  message?: string;
  /** Absent for an object that is no longer wanted there. */
  health?: Health;
  drift?: Drift[];
  notKept?: NotKept[];
  /** What the member warned of when the object was last written, as Pod Security does of pods that it will refuse. */
  warnings?: string[];
  /** No policy wants it there any more, so it stays as it was: like the template, or not. */
  orphaned?: 'current' | 'outdated';
  hold?: WaitReason['kind'];
  /** Its share, where replicas are divided. */
  replicas?: number;
  /** Why it is on its way from this cluster to others. */
  leaving?: string;
  /** Why it should leave this cluster, and cannot. */
  stranded?: string;
  /** It is Waiting for something on the cluster, such as its CRD, and not for its turn or a resume. */
  blocked?: boolean;
  /** The agent has taken the order to write nothing. */
  suspended?: boolean;
}

/**
 * - Scheduling: the latest change is not decided yet. Unclaimed: no policy selects it.
 * - NoCluster: its policy fits no cluster, so it stays where it was. Orphaned: it lost its policy, and stays as it was.
 * - Dormant: a lazy policy has claimed it, and takes effect at the template's next change.
 */
export type PlacementState =
  'Scheduling' | 'Scheduled' | 'Unclaimed' | 'NoCluster' | 'Orphaned' | 'Dormant' | 'Deleted';

export interface TemplateStatus extends ObjectRef {
  applications: string[];
  placement: PlacementState;
  message?: string;
  targets: TargetStatus[];
  /** The rollout that has yet to bring its latest change to every cluster. */
  rollout?: RolloutSummary;
}

/** An object that no longer is what a change made it. */
export interface Superseded extends ObjectRef {
  /** Of the objects that were deleted, only policies are listed. A template's placement tells of its deletion. */
  how: 'written' | 'deleted' | 'overridden';
  /** The override policy that was written. */
  by?: ObjectRef;
}

export interface ClusterStatus {
  name: string;
  ready: 'True' | 'False' | 'Unknown';
  message: string;
}

/** Objects on one cluster that bear the hub's marks, and that no Work accounts for. */
export interface ClusterStrays {
  cluster: string;
  objects: ObjectRef[];
  /** How many others it has, in any namespace. */
  more: number;
}

export interface FleetStatus {
  /** The hub that schedules, or did last. */
  leader?: { hub: string; since: string };
  /** All that are in force, whatever was asked for. Absent if there are none. */
  suspensions?: SuspensionStatus[];
  clusters: ClusterStatus[];
  templates: TemplateStatus[];
  superseded?: Superseded[];
  /** Absent if there are none, or if the request names objects or an application. */
  strays?: ClusterStrays[];
}
