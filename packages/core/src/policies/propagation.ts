import { z } from 'zod';
import type { Problem } from '../fault.ts';
import type { Json } from '../json/value.ts';
import { hubKinds } from '../kinds/well-known.ts';
import { guardFor } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';
import { placementProblems } from './placement-validation.ts';
import { placementSchema } from './placement.ts';
import { inEach, problemIf, within } from '../validation/rules.ts';
import { policyProblems, resourceSelectorsSchema } from './selection.ts';

/**
 * A field that Karmada has and Flotilla does not act on. It is refused by name, unless it holds a value that asks for
 * what Flotilla does anyway, as the defaults in a file exported from Karmada do.
 */
function unsupported(...harmless: string[]) {
  const isHarmless = (value: unknown) => value === null || harmless.some((allowed) => value === allowed);
  return z.custom<Json>(isHarmless, 'is not supported yet; remove it').optional();
}

const int32 = z.int().refine((value) => value >= -(2 ** 31) && value < 2 ** 31, 'must fit in 32 bits');

const failoverSchema = z.strictObject({
  application: z
    .strictObject({
      decisionConditions: z.strictObject({ tolerationSeconds: int32.min(0, 'must not be negative').nullish() }),
      purgeMode: z.enum(['Directly', 'Gracefully', 'Never']).nullish(),
      gracePeriodSeconds: int32.min(1, 'must be at least 1').nullish(),
      statePreservation: unsupported(),
    })
    .nullish(),
  cluster: z
    .strictObject({ purgeMode: z.enum(['Directly', 'Gracefully']).nullish(), statePreservation: unsupported() })
    .nullish(),
});

export const propagationSpecSchema = z.strictObject({
  resourceSelectors: resourceSelectorsSchema,
  priority: int32.nullish(),
  preemption: z.enum(['Always', 'Never']).nullish(),
  activationPreference: z.enum(['Lazy']).nullish(),
  placement: placementSchema.nullish(),
  conflictResolution: z.enum(['Abort', 'Overwrite']).nullish(),
  /** Deprecated, and without effect in Karmada too. `apply` warns of it. */
  association: z.boolean().nullish(),
  dependentOverrides: z.array(z.string()).nullish(),
  failover: failoverSchema.nullish(),
  preserveResourcesOnDeletion: z.boolean().nullish(),
  propagateDeps: z.boolean().nullish(),
  schedulePriority: z
    .strictObject({ priorityClassSource: z.enum(['KubePriorityClass']), priorityClassName: z.string() })
    .nullish(),
  schedulerName: unsupported('default-scheduler', ''),
  suspension: z
    .strictObject({
      dispatching: z.boolean().nullish(),
      dispatchingOnClusters: z.strictObject({ clusterNames: z.array(z.string()).nullish() }).nullish(),
    })
    .nullish(),
});

/** What a propagation policy asks for the templates that it has claimed. */
export type PropagationTerms = Omit<
  z.infer<typeof propagationSpecSchema>,
  'resourceSelectors' | 'priority' | 'preemption' | 'activationPreference'
>;

/** A PropagationPolicy or a ClusterPropagationPolicy. */
export type PropagationPolicy = Resource & { spec: z.infer<typeof propagationSpecSchema> };

export const isPropagationPolicy = guardFor<PropagationPolicy>(
  hubKinds.propagationPolicy,
  hubKinds.clusterPropagationPolicy,
);

export function propagationPolicyProblems(policy: PropagationPolicy): Problem[] {
  return policyProblems(propagationSpecSchema, policy, specProblems);
}

function specProblems(spec: PropagationPolicy['spec']): Problem[] {
  const { suspension } = spec;
  const application = spec.failover?.application;
  return [
    ...inEach('resourceSelectors', spec.resourceSelectors, ({ name }) =>
      problemIf(spec.preemption === 'Always' && !name, ['name'], 'is required when preemption is Always'),
    ),
    ...within(['placement'], placementProblems(spec.placement ?? {})),
    ...problemIf(
      application && !spec.propagateDeps,
      ['propagateDeps'],
      'must be true when failover.application is set',
    ),
    ...problemIf(
      application?.gracePeriodSeconds && (application.purgeMode ?? 'Gracefully') !== 'Gracefully',
      ['failover', 'application', 'gracePeriodSeconds'],
      'is only for purgeMode: Gracefully',
    ),
    ...problemIf(
      suspension?.dispatching && suspension.dispatchingOnClusters?.clusterNames?.length,
      ['suspension', 'dispatchingOnClusters'],
      'cannot be used together with dispatching: true, which suspends every cluster',
    ),
  ];
}
