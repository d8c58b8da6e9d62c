import { z } from 'zod';
import type { ObjectRef } from '../objects/identity.ts';
import { applicationName, dnsLabel } from '../objects/names.ts';
import { confirmationSchema } from './confirmations.ts';

/** What becomes of a field that its kind does not have. A value of the wrong type is always refused. */
export const fieldValidations = ['Strict', 'Warn', 'Ignore'] as const;

export type FieldValidation = (typeof fieldValidations)[number];

export const applyOptionsSchema = z.strictObject({
  /** For namespaced objects that name none. */
  namespace: dnsLabel().optional(),
  app: applicationName.optional(),
  /** A cluster label selector, or `all`. */
  to: z.string().trim().min(1, 'must be a label selector, or "all"').optional(),
  prune: z.boolean().optional(),
  allowEmpty: z.boolean().optional(),
  /** Store it although an override loses all that it selected, and their successors go out without it. */
  allowLostOverrides: z.boolean().optional(),
  /** Take over these objects where they exist already. */
  adopt: z.boolean().optional(),
  /** Strict if absent. */
  fieldValidation: z.enum(fieldValidations).optional(),
});

export type ApplyOptions = z.infer<typeof applyOptionsSchema>;

export interface ObjectOutcome extends ObjectRef {
  /** `released`: it left an application, and stays because another one has it too. */
  outcome: 'created' | 'updated' | 'unchanged' | 'deleted' | 'released';
}

/** A hook that an apply left out. */
export interface SkippedHook extends ObjectRef {
  /** Absent for Helm. */
  tool?: 'Argo CD';
  events: string[];
}

export interface ApplyResult {
  applyId: string;
  objects: ObjectOutcome[];
  /** Objects of the application that this apply neither named nor pruned. */
  leftovers: ObjectRef[];
  skipped?: SkippedHook[];
  warnings: string[];
  /** By the hub's clock, in milliseconds. A hold of the deletion brake that is older is another change's. */
  storedAt?: number;
  /** The store's version with the change in it. `status` takes it as `since`, to tell whether the change was superseded. */
  version?: number;
  /** The templates whose removal the brake is seen to hold, whether the apply named them or not. */
  held?: ObjectRef[];
  /** With `prune`: what the application has pruned before, and still waits for its successors. */
  leaving?: ObjectRef[];
  /** The rollout policies that govern what it changed. */
  staged?: ObjectRef[];
}

const refSchema = z.object({ group: z.string(), kind: z.string(), namespace: z.string(), name: z.string() });

export const refsSchema = z.array(refSchema);

export const deleteRequestSchema = confirmationSchema.extend({
  objects: refsSchema.optional(),
  app: applicationName.optional(),
  ignoreNotFound: z.boolean().optional(),
  /** Leave the objects running on the members, without the hub's marks. */
  orphan: z.boolean().optional(),
});

export type DeleteRequest = z.infer<typeof deleteRequestSchema>;

export interface DeleteResult {
  objects: ObjectOutcome[];
  /** Of an application that is not orphaned: the objects whose removal takes along what the hub cannot bring back. */
  dataBearing?: ObjectRef[];
  /** The store's version with the change in it. `status` takes it as `since`, to tell whether the change was superseded. */
  version?: number;
}

export const importRequestSchema = z.strictObject({
  namespace: dnsLabel(),
  /** The namespace's name if absent. */
  app: applicationName.optional(),
});

export type ImportRequest = z.infer<typeof importRequestSchema>;
