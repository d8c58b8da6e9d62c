import { z } from 'zod';
import type { Problem } from '../fault.ts';
import { hubKinds } from '../kinds/well-known.ts';
import { groupKindOf, isKind, keyOf, type ObjectKey } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';
import { problemsWith } from '../validation.ts';
import { unsupported } from './unsupported.ts';

export const clusterSpecSchema = z.strictObject({
  provider: z.string().nullish(),
  region: z.string().nullish(),
  zones: z.array(z.string()).nullish(),
  taints: unsupported([]),
});

const clusterSchema = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.unknown(),
  spec: clusterSpecSchema.nullish(),
});

export type Cluster = Resource & { spec?: z.infer<typeof clusterSpecSchema> | null };

/** For a resource that the hub has admitted, whose kind therefore tells its shape. */
export function isCluster(resource: Resource): resource is Cluster {
  return isKind(groupKindOf(resource), hubKinds.cluster);
}

export function clusterProblems(resource: Resource): Problem[] {
  return problemsWith(clusterSchema, resource);
}

export function clusterKey(name: string): ObjectKey {
  return keyOf({ ...hubKinds.cluster, namespace: '', name });
}
