import type { z } from 'zod';
import { hubKinds } from '../kinds/well-known.ts';
import { guardFor, keyOf, type ObjectKey } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';
import type { clusterSpecSchema, taintSchema } from './cluster-schema.ts';

export type Taint = z.infer<typeof taintSchema>;

export const taintKeys = {
  /** Set by `cordon`. Karmada uses the same key. */
  cordoned: 'cluster.karmada.io/unschedulable',
  /** Set by `drain`, along with `cordoned`. Divided replicas leave a cluster that has this taint. */
  draining: 'flotilla.dev/draining',
  /** These two are never stored. A toleration for either sets how long a cluster may be down before a failover. */
  notReady: 'cluster.karmada.io/not-ready',
  unreachable: 'cluster.karmada.io/unreachable',
} as const;

export type Cluster = Resource & { spec?: z.infer<typeof clusterSpecSchema> | null };

export const isCluster = guardFor<Cluster>(hubKinds.cluster);

export function clusterKey(name: string): ObjectKey {
  return keyOf({ ...hubKinds.cluster, namespace: '', name });
}
