import { z } from 'zod';
import type { Problem } from '../fault.ts';
import { apiVersion, dnsLabel, dnsSubdomain, kindName } from '../objects/names.ts';
import type { Resource } from '../objects/resource.ts';
import { labelSelectorSchema } from '../selectors/labels.ts';
import { problemsWith } from '../validation/schemas.ts';
import { inEach, problemIf, within } from '../validation/rules.ts';

export const resourceSelectorSchema = z.strictObject({
  apiVersion,
  kind: kindName,
  namespace: dnsLabel().or(z.literal('')).nullish(),
  name: z.string().nullish(),
  labelSelector: labelSelectorSchema.nullish(),
});

export const resourceSelectorsSchema = z.array(resourceSelectorSchema).min(1, 'needs at least one selector');

export type ResourceSelector = z.infer<typeof resourceSelectorSchema>;

/** Checks a policy's spec against its schema and, if that passes, against the rules that relate several fields. */
export function policyProblems<Spec extends object & { resourceSelectors?: ResourceSelector[] | null }>(
  schema: z.ZodType<Spec>,
  policy: Resource & { spec: Spec },
  specProblems: (spec: Spec) => Problem[] = () => [],
): Problem[] {
  const metadata = z.looseObject({ name: dnsSubdomain });
  const problems = problemsWith(z.strictObject({ apiVersion, kind: kindName, metadata, spec: schema }), policy);
  if (problems.length > 0) return problems;
  const own = policy.metadata.namespace;
  const foreign = inEach('resourceSelectors', policy.spec.resourceSelectors, ({ namespace }) =>
    problemIf(
      own && namespace && namespace !== own,
      ['namespace'],
      `must be the policy's own namespace, ${own}; a Cluster${policy.kind} can reach others`,
    ),
  );
  return within(['spec'], [...foreign, ...specProblems(policy.spec)]);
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
