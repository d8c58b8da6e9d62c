import type { z } from 'zod';
import { hubKinds } from '../kinds/well-known.ts';
import { groupKindOf, isKind, keyOf, type ObjectKey } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';
import type { clusterSpecSchema, taintSchema } from './cluster-schema.ts';

export type Taint = z.infer<typeof taintSchema>;

export const taintKeys = {
  /** What `cordon` sets, here as in Karmada. */
  cordoned: 'cluster.karmada.io/unschedulable',
  /** What `drain` sets besides. Divided replicas leave a cluster that has it. */
  draining: 'flotilla.dev/draining',
  /** Never stored. A toleration for either says how long a cluster may be down before a failover. */
  notReady: 'cluster.karmada.io/not-ready',
  unreachable: 'cluster.karmada.io/unreachable',
} as const;

export type Cluster = Resource & { spec?: z.infer<typeof clusterSpecSchema> | null };

/** For a resource that the hub has admitted, whose kind therefore tells its shape. */
export function isCluster(resource: Resource): resource is Cluster {
  return isKind(groupKindOf(resource), hubKinds.cluster);
}

export function clusterKey(name: string): ObjectKey {
  return keyOf({ ...hubKinds.cluster, namespace: '', name });
}
