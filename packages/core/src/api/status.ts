import { z } from 'zod';
import type { Health } from '../health/health.ts';
import type { Json } from '../json/value.ts';
import type { ObjectRef } from '../objects/identity.ts';
import { applicationName, refsSchema } from './apply.ts';

export const statusRequestSchema = z.strictObject({
  /** A policy stands for the templates that it selects. */
  objects: refsSchema.optional(),
  app: applicationName.optional(),
  namespace: z.string().optional(),
});

export type StatusRequest = z.infer<typeof statusRequestSchema>;

export const retryRequestSchema = statusRequestSchema.extend({ cluster: z.string().optional() });

export type RetryRequest = z.infer<typeof retryRequestSchema>;

export interface RetryResult {
  works: (ObjectRef & { cluster: string })[];
}

/**
 * - Pending: on its way. Waiting: for something that it needs. Retrying: after an error that should pass.
 * - Failed: refused by the member, or blocked by an object that is not this hub's.
 * - Left: no longer wanted there, but not safe to delete.
 * - Unknown: the cluster cannot be reached, so nothing is known.
 */
export type WorkState = 'Pending' | 'Waiting' | 'Retrying' | 'Applied' | 'Failed' | 'Removing' | 'Left' | 'Unknown';

/** A field that someone has changed on a member. An empty field means the whole object, which was deleted. */
export interface Drift {
  field: string;
  wanted?: Json;
  actual?: Json;
  /** The field manager that set it, where the member knows one. */
  changedBy?: string;
}

export interface TargetStatus {
  cluster: string;
  state: WorkState;
  message?: string;
  /** Absent for an object that is no longer wanted there. */
  health?: Health;
  drift?: Drift[];
  /** No policy wants it there any more, so it stays as it was: like the template, or not. */
  orphaned?: 'current' | 'outdated';
}

/**
 * - Scheduling: the latest change is not decided yet. Unclaimed: no policy selects it.
 * - NoCluster: its policy fits no cluster, so it stays where it was. Orphaned: it lost its policy, and stays as it was.
 */
export type PlacementState = 'Scheduling' | 'Scheduled' | 'Unclaimed' | 'NoCluster' | 'Orphaned' | 'Deleted';

export interface TemplateStatus extends ObjectRef {
  applications: string[];
  placement: PlacementState;
  message?: string;
  targets: TargetStatus[];
}

export interface ClusterStatus {
  name: string;
  ready: 'True' | 'False' | 'Unknown';
  message: string;
}

export interface FleetStatus {
  clusters: ClusterStatus[];
  templates: TemplateStatus[];
}
