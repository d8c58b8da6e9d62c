import { z } from 'zod';
import type { Problem } from '../fault.ts';
import { hubKinds } from '../kinds/well-known.ts';
import { groupKindOf, isKind } from '../objects/identity.ts';
import { dnsSubdomain } from '../objects/names.ts';
import type { Resource } from '../objects/resource.ts';
import { problemsWith } from '../validation.ts';
import { clusterAffinitySchema, resourceSelectorsSchema } from './selection.ts';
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

const policySchema = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: dnsSubdomain }),
  spec: specSchema,
});

/** A PropagationPolicy or a ClusterPropagationPolicy. */
export type PropagationPolicy = Resource & { spec: z.infer<typeof specSchema> };

/** For a resource that the hub has admitted, whose kind therefore tells its shape. */
export function isPropagationPolicy(resource: Resource): resource is PropagationPolicy {
  const kind = groupKindOf(resource);
  return isKind(kind, hubKinds.propagationPolicy) || isKind(kind, hubKinds.clusterPropagationPolicy);
}

export function propagationPolicyProblems(resource: Resource): Problem[] {
  const problems = problemsWith(policySchema, resource);
  const own = resource.metadata.namespace;
  if (problems.length > 0 || !own || !isPropagationPolicy(resource)) return problems;
  return resource.spec.resourceSelectors.flatMap(({ namespace }, index) => {
    if (!namespace || namespace === own) return [];
    const message = `must be the policy's own namespace, ${own}; a ClusterPropagationPolicy can reach others`;
    return { path: ['spec', 'resourceSelectors', index, 'namespace'], message };
  });
}
