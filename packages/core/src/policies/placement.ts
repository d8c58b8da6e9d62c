import { z } from 'zod';
import { labelKey } from '../objects/names.ts';
import { taintEffects } from './cluster-schema.ts';
import { clusterAffinitySchema } from './selection.ts';

const overflowAffinitySchema = clusterAffinitySchema.extend({
  affinityName: labelKey.max(32, 'must be at most 32 characters'),
});

const affinityGroupSchema = overflowAffinitySchema.extend({
  overflowAffinities: z.array(overflowAffinitySchema).nullish(),
});

const tolerationSchema = z.strictObject({
  key: z.string().nullish(),
  operator: z.enum(['Equal', 'Exists', '']).nullish(),
  value: z.string().nullish(),
  effect: z.enum([...taintEffects, 'PreferNoSchedule', '']).nullish(),
  tolerationSeconds: z.int().nullish(),
});

const replicaSchedulingSchema = z.strictObject({
  /** Divided if absent. */
  replicaSchedulingType: z.enum(['Duplicated', 'Divided']).nullish(),
  replicaDivisionPreference: z.enum(['Aggregated', 'Weighted']).nullish(),
  weightPreference: z
    .strictObject({
      dynamicWeight: z.enum(['AvailableReplicas']).nullish(),
      staticWeightList: z
        .array(z.strictObject({ targetCluster: clusterAffinitySchema, weight: z.int().min(1, 'must be at least 1') }))
        .nullish(),
    })
    .nullish(),
});

const spreadConstraintSchema = z.strictObject({
  spreadByField: z.enum(['cluster', 'region', 'zone', 'provider']).nullish(),
  spreadByLabel: z.string().nullish(),
  minGroups: z.int().min(0, 'must not be negative').nullish(),
  maxGroups: z.int().min(0, 'must not be negative').nullish(),
});

const workloadGroupSchema = z.strictObject({ groupByLabelKey: labelKey });

export const placementSchema = z.strictObject({
  clusterAffinity: clusterAffinitySchema.nullish(),
  clusterAffinities: z.array(affinityGroupSchema).nullish(),
  clusterTolerations: z.array(tolerationSchema).nullish(),
  replicaScheduling: replicaSchedulingSchema.nullish(),
  spreadConstraints: z.array(spreadConstraintSchema).nullish(),
  workloadAffinity: z
    .strictObject({ affinity: workloadGroupSchema.nullish(), antiAffinity: workloadGroupSchema.nullish() })
    .nullish(),
});

/** A propagation policy's `spec.placement`. */
export type PlacementRules = z.infer<typeof placementSchema>;
export type AffinityGroup = z.infer<typeof affinityGroupSchema>;
export type SpreadConstraint = z.infer<typeof spreadConstraintSchema>;
