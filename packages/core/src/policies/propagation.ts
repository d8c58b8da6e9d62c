import { z } from 'zod';
import type { Problem } from '../fault.ts';
import { hubKinds } from '../kinds/well-known.ts';
import { groupKindOf, isKind } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';
import { clusterAffinitySchema, policyProblems, resourceSelectorsSchema } from './selection.ts';
import { unsupported } from './unsupported.ts';

const specSchema = z.strictObject({
  resourceSelectors: resourceSelectorsSchema,
  placement: z
    .strictObject({
      clusterAffinity: clusterAffinitySchema.nullish(),
      clusterAffinities: unsupported([]),
      clusterTolerations: unsupported([]),
      replicaScheduling: unsupported({ replicaSchedulingType: 'Duplicated' }),
      spreadConstraints: unsupported([]),
      workloadAffinity: unsupported(),
    })
    .nullish(),
  conflictResolution: z.enum(['Abort', 'Overwrite']).nullish(),
  activationPreference: unsupported(),
  association: unsupported(false),
  dependentOverrides: unsupported([]),
  failover: unsupported(),
  preemption: unsupported('Never'),
  preserveResourcesOnDeletion: unsupported(false),
  priority: unsupported(0),
  propagateDeps: unsupported(false),
  schedulePriority: unsupported(),
  schedulerName: unsupported('default-scheduler'),
  suspension: unsupported(),
});

/** A PropagationPolicy or a ClusterPropagationPolicy. */
export type PropagationPolicy = Resource & { spec: z.infer<typeof specSchema> };

/** For a resource that the hub has admitted, whose kind therefore tells its shape. */
export function isPropagationPolicy(resource: Resource): resource is PropagationPolicy {
  const kind = groupKindOf(resource);
  return isKind(kind, hubKinds.propagationPolicy) || isKind(kind, hubKinds.clusterPropagationPolicy);
}

export function propagationPolicyProblems(resource: Resource): Problem[] {
  return policyProblems(specSchema, resource);
}
