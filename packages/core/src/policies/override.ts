import { z } from 'zod';
import type { Problem } from '../fault.ts';
import type { Json } from '../json/value.ts';
import { hubKinds } from '../kinds/well-known.ts';
import { guardFor } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';
import { overriderProblems, variableProblems } from './overrider-validation.ts';
import { overridersSchema } from './overriders.ts';
import { inEach, problemIf, within } from '../validation/rules.ts';
import { clusterAffinitySchema, policyProblems, resourceSelectorSchema } from './selection.ts';
import { usesVariables, variablesAnnotation } from './variables.ts';

const ruleSchema = z.strictObject({ targetCluster: clusterAffinitySchema.nullish(), overriders: overridersSchema });

export const overrideSpecSchema = z.strictObject({
  /** Without selectors, the policy selects every template in its scope. */
  resourceSelectors: z.array(resourceSelectorSchema).nullish(),
  overrideRules: z.array(ruleSchema).nullish(),
  /** With `overriders`, the deprecated way to write a single rule. */
  targetCluster: clusterAffinitySchema.nullish(),
  overriders: overridersSchema.nullish(),
});

export type OverrideRule = z.infer<typeof ruleSchema>;

/** An OverridePolicy or a ClusterOverridePolicy. */
export type OverridePolicy = Resource & { spec: z.infer<typeof overrideSpecSchema> };

export const isOverridePolicy = guardFor<OverridePolicy>(hubKinds.overridePolicy, hubKinds.clusterOverridePolicy);

export function overrideRulesOf({ spec }: OverridePolicy): OverrideRule[] {
  if (spec.overrideRules?.length) return spec.overrideRules;
  return [{ targetCluster: spec.targetCluster, overriders: spec.overriders ?? {} }];
}

/** Where a rule is written: `spec.overrideRules[1]`, or `spec` for the deprecated form. */
export function describeOverrideRule({ spec }: OverridePolicy, rule: number): string {
  return spec.overrideRules?.length ? `spec.overrideRules[${rule}]` : 'spec';
}

export function overridePolicyProblems(policy: OverridePolicy): Problem[] {
  const switched = policy.metadata.annotations?.[variablesAnnotation] ?? 'false';
  const annotation = ['metadata', 'annotations', variablesAnnotation];
  return [
    ...problemIf(switched !== 'true' && switched !== 'false', annotation, 'must be "true" or "false"'),
    ...policyProblems(overrideSpecSchema, policy, (spec) => specProblems(spec, usesVariables(policy))),
  ];
}

function specProblems(spec: OverridePolicy['spec'], withVariables: boolean): Problem[] {
  const hasRules = Boolean(spec.overrideRules?.length);
  const hasOverriders = Object.values(spec.overriders ?? {}).some((list) => list?.length);
  const besideRules = 'cannot be used together with overrideRules; move it into a rule';
  const ofVariables = (overriders?: Json) => (withVariables ? variableProblems(overriders) : []);
  return [
    ...problemIf(hasRules && spec.targetCluster, ['targetCluster'], besideRules),
    ...problemIf(hasRules && hasOverriders, ['overriders'], besideRules),
    ...within(['overriders'], ofVariables(spec.overriders)),
    ...inEach('overrideRules', spec.overrideRules, ({ overriders }) =>
      within(['overriders'], [...ofVariables(overriders), ...overriderProblems(overriders, withVariables)]),
    ),
  ];
}
