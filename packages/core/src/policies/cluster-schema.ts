import { z } from 'zod';
import type { Problem } from '../fault.ts';
import { labelKey, labelValue } from '../objects/names.ts';
import type { Resource } from '../objects/resource.ts';
import { problemsWith } from '../validation/schemas.ts';

export const taintEffects = ['NoSchedule', 'NoExecute'] as const;

export const taintSchema = z.strictObject({
  key: labelKey,
  value: labelValue.nullish(),
  effect: z.enum(taintEffects),
  /** The hub sets this on a NoExecute taint, since `tolerationSeconds` counts from then. */
  timeAdded: z.iso.datetime({ offset: true }).nullish(),
});

export const clusterSpecSchema = z.strictObject({
  provider: z.string().nullish(),
  region: z.string().nullish(),
  zones: z.array(z.string()).nullish(),
  taints: z
    .array(taintSchema)
    .refine(
      (taints) => new Set(taints.map(({ key, effect }) => `${key}:${effect}`)).size === taints.length,
      'must not have two taints with the same key and effect',
    )
    .nullish(),
});

const clusterSchema = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.unknown(),
  spec: clusterSpecSchema.nullish(),
});

export function clusterProblems(resource: Resource): Problem[] {
  return problemsWith(clusterSchema, resource);
}
