import { z } from 'zod';
import type { Problem } from '../fault.ts';
import type { Json, JsonObject } from '../json/value.ts';
import { problemsWith } from '../validation/schemas.ts';
import { apiVersion, dnsLabel, kindName, labelKey, labelValue, objectName } from './names.ts';

export type Labels = Record<string, string>;

export interface Metadata extends JsonObject {
  name: string;
  namespace?: string;
  labels?: Labels;
  annotations?: Labels;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
}

/** Any Kubernetes object, with every field as it was written. */
export interface Resource extends JsonObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

const resourceSchema = z.looseObject({
  apiVersion,
  kind: kindName,
  metadata: z.strictObject({
    name: objectName,
    generateName: z.string().optional(),
    namespace: dnsLabel().optional(),
    labels: z.record(labelKey, labelValue).optional(),
    annotations: z.record(z.string(), z.string()).optional(),
    finalizers: z.array(z.string()).optional(),
    ownerReferences: z.array(z.unknown()).optional(),
    managedFields: z.array(z.unknown()).optional(),
    uid: z.string().optional(),
    resourceVersion: z.string().optional(),
    generation: z.number().optional(),
    creationTimestamp: z.string().optional(),
    deletionTimestamp: z.string().optional(),
    deletionGracePeriodSeconds: z.number().optional(),
    selfLink: z.string().optional(),
  }),
});

export function resourceProblems(value: Json): Problem[] {
  return problemsWith(resourceSchema, value);
}

/** Checks the value without copying it. A schema's output would reorder keys, and lose a key named `__proto__`. */
export function isResource(value: unknown): value is Resource {
  return resourceSchema.safeParse(value).success;
}

/** Metadata that only a server assigns. */
export const serverMetadata = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
];
