import { z } from 'zod';
import type { Problem } from '../fault.ts';
import { listAt, stringAt } from '../json/value.ts';
import { apiVersion, dnsLabel, dnsSubdomain, kindName } from '../objects/names.ts';
import type { Resource } from '../objects/resource.ts';
import { labelSelectorSchema } from '../selectors/labels.ts';
import { problemsWith } from '../validation.ts';

const resourceSelectorSchema = z.strictObject({
  apiVersion,
  kind: kindName,
  namespace: dnsLabel().or(z.literal('')).nullish(),
  name: z.string().nullish(),
  labelSelector: labelSelectorSchema.nullish(),
});

export const resourceSelectorsSchema = z.array(resourceSelectorSchema).min(1, 'needs at least one selector');

export type ResourceSelector = z.infer<typeof resourceSelectorSchema>;

/** Checks a policy of any kind, given the schema of its spec. */
export function policyProblems(spec: z.ZodType, policy: Resource): Problem[] {
  const metadata = z.looseObject({ name: dnsSubdomain });
  const problems = problemsWith(z.strictObject({ apiVersion, kind: kindName, metadata, spec }), policy);
  const own = policy.metadata.namespace;
  if (problems.length > 0 || !own) return problems;
  return listAt(policy, 'spec', 'resourceSelectors').flatMap((selector, index) => {
    if ((stringAt(selector, 'namespace') || own) === own) return [];
    const message = `must be the policy's own namespace, ${own}; a Cluster${policy.kind} can reach others`;
    return { path: ['spec', 'resourceSelectors', index, 'namespace'], message };
  });
}

const clusterFieldSchema = z.strictObject({
  key: z.enum(['provider', 'region', 'zone']),
  operator: z.enum(['In', 'NotIn']),
  values: z.array(z.string()).min(1, 'needs at least one value'),
});

export const clusterAffinitySchema = z.strictObject({
  clusterNames: z.array(z.string()).nullish(),
  exclude: z.array(z.string()).nullish(),
  labelSelector: labelSelectorSchema.nullish(),
  fieldSelector: z.strictObject({ matchExpressions: z.array(clusterFieldSchema).nullish() }).nullish(),
});

export type ClusterAffinity = z.infer<typeof clusterAffinitySchema>;
