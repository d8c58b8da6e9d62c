import { z } from 'zod';
import type { Problem } from '../fault.ts';
import { hubKinds, kinds } from '../kinds/well-known.ts';
import { guardFor, isKind, type GroupKind } from '../objects/identity.ts';
import { dnsSubdomain, kindName } from '../objects/names.ts';
import type { Resource } from '../objects/resource.ts';
import { expression } from './apply.ts';
import { problemIf } from '../validation/rules.ts';
import { policyProblems } from './selection.ts';

export const healthRuleSpecSchema = z.strictObject({
  group: z
    .string()
    .refine(
      (group) => group === '' || dnsSubdomain.safeParse(group).success,
      'must be an API group without its version, such as example.com, or "" for the core group',
    )
    .nullish(),
  kind: kindName,
  healthyWhen: expression.nullish(),
  failedWhen: expression.nullish(),
  message: expression.nullish(),
});

export type HealthRuleSpec = z.infer<typeof healthRuleSpecSchema>;

export type HealthRule = Resource & { spec: HealthRuleSpec };

/** A HealthRule as agents get it. */
export interface NamedHealthRule extends HealthRuleSpec {
  name: string;
}

export const isHealthRule = guardFor<HealthRule>(hubKinds.healthRule);

export function kindJudgedBy({ group, kind }: HealthRuleSpec): GroupKind {
  return { group: group ?? '', kind };
}

export function ruleForKind<Rule extends HealthRuleSpec>(rules: readonly Rule[], kind: GroupKind): Rule | undefined {
  return rules.find((rule) => isKind(kindJudgedBy(rule), kind));
}

export function healthRuleProblems(rule: HealthRule): Problem[] {
  return policyProblems(healthRuleSpecSchema, rule, (spec) => [
    ...problemIf(!spec.healthyWhen && !spec.failedWhen, [], 'needs healthyWhen or failedWhen'),
    ...problemIf(
      spec.message && isKind(kindJudgedBy(spec), kinds.secret),
      ['message'],
      "is not allowed for Secrets, since it could show a Secret's values",
    ),
  ]);
}
