import { z } from 'zod';
import type { ObjectRef } from '../objects/identity.ts';
import { dnsLabel } from '../objects/names.ts';

export const applicationName = dnsLabel();

export const applyOptionsSchema = z.strictObject({
  /** For namespaced objects that name none. */
  namespace: dnsLabel().optional(),
  app: applicationName.optional(),
  /** A cluster label selector, or `all`. */
  to: z.string().trim().min(1, 'must be a label selector, or "all"').optional(),
  prune: z.boolean().optional(),
  allowEmpty: z.boolean().optional(),
  /** Take over these objects where they exist already. */
  adopt: z.boolean().optional(),
});

export type ApplyOptions = z.infer<typeof applyOptionsSchema>;

export interface ObjectOutcome extends ObjectRef {
  /** `released`: it left an application, and stays because another one has it too. */
  outcome: 'created' | 'updated' | 'unchanged' | 'deleted' | 'released';
}

export interface ApplyResult {
  applyId: string;
  objects: ObjectOutcome[];
  /** Objects of the application that this apply neither named nor pruned. */
  leftovers: ObjectRef[];
  warnings: string[];
}

const refSchema = z.object({ group: z.string(), kind: z.string(), namespace: z.string(), name: z.string() });

export const refsSchema = z.array(refSchema);

export const deleteRequestSchema = z.strictObject({
  objects: refsSchema.optional(),
  app: applicationName.optional(),
  ignoreNotFound: z.boolean().optional(),
  /** Leave the objects running on the members, without the hub's marks. */
  orphan: z.boolean().optional(),
});

export type DeleteRequest = z.infer<typeof deleteRequestSchema>;

export interface DeleteResult {
  objects: ObjectOutcome[];
}

export const importRequestSchema = z.strictObject({
  namespace: dnsLabel(),
  /** The namespace's name if absent. */
  app: applicationName.optional(),
});

export type ImportRequest = z.infer<typeof importRequestSchema>;
