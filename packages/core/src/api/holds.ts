import { z } from 'zod';
import { isJsonObject, type JsonObject } from '../json/value.ts';
import type { Resource } from '../objects/resource.ts';
import { confirmationSchema, type Preview } from './confirmations.ts';
import type { ObjectRemoval } from './removals.ts';

const amount = z.int().min(0, 'must not be negative');
const percent = z.number().min(0, 'must not be negative').max(100, 'must be at most 100');

const brakeSettingsSchema = z.strictObject({
  /** The brake holds removals of more than this many objects from one cluster... */
  objects: amount,
  /** ...if that is also over this share of what the cluster has from the hub. */
  objectsPercent: percent,
  /** The brake holds the removal of one object from more than this many clusters... */
  clusters: amount,
  /** ...if that is also over this share of the clusters that have the object. */
  clustersPercent: percent,
  /** How long a removal counts toward these limits. */
  windowSeconds: amount,
  /** Deletes by name count too. */
  namedDeletes: z.boolean(),
});

export type BrakeSettings = z.infer<typeof brakeSettingsSchema>;

export const brakeSettingsChangeSchema = brakeSettingsSchema.partial();

export const defaultBrakeSettings: BrakeSettings = {
  objects: 20,
  objectsPercent: 25,
  clusters: 3,
  clustersPercent: 50,
  windowSeconds: 300,
  namedDeletes: false,
};

/** The removals that one change would have made, and that wait for a confirmation. */
export interface HeldRemovals extends Preview {
  id: string;
  since: number;
  /** Each limit that was exceeded, as a clause. */
  reasons: string[];
  /** Data-bearing objects first. */
  removals: ObjectRemoval[];
}

export interface HoldList {
  holds: HeldRemovals[];
}

export const confirmRequestSchema = confirmationSchema
  .extend({ ids: z.array(z.string()).optional(), all: z.boolean().optional() })
  .refine(({ ids, all }) => Boolean(ids?.length) !== Boolean(all), 'needs either the IDs of holds, or all');

export type ConfirmRequest = z.infer<typeof confirmRequestSchema>;

export const clusterEditRequestSchema = confirmationSchema.extend({
  /** Each Cluster as edited, with the `resourceVersion` that was read. */
  clusters: z.array(z.custom<JsonObject>(isJsonObject, 'must be a Cluster')).min(1, 'must have a Cluster'),
  /** Confirms whatever the edit removes. With neither this nor `shown`, the brake holds the removals. */
  confirmed: z.boolean().optional(),
});

export type ClusterEditRequest = z.infer<typeof clusterEditRequestSchema>;

/** An edit of Clusters, and those of its removals that need a confirmation. */
export interface ClusterEdit extends Pick<HeldRemovals, 'removals' | 'reasons' | 'digest'> {
  clusters: Resource[];
}
