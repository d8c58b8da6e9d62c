import {
  describeOverrideRule,
  hasAffinity,
  hubKinds,
  isCluster,
  isOverridePolicy,
  isPropagationPolicy,
  strategyOf,
} from '@flotilla/core';
import { overrideRulesOf, someOf, stringifyJson, variablesAnnotation } from '@flotilla/core';
import type { OverridePolicy, Policy, PropagationPolicy } from '@flotilla/core';
import { weightsOverruleSpread } from '@flotilla/scheduler';
import type { Reader } from '@flotilla/store';
import { objectsOfKind } from '../kinds/stored.ts';

const when = (applies: unknown, warning: string) => (applies ? [warning] : []);

/** Warns of fields that have no effect, which the hub accepts because Karmada does. Each text follows the policy's name. */
export function ineffectiveFields(reader: Reader, policy: Policy): string[] {
  return [
    ...when(
      policy.spec.resourceSelectors?.some(({ name, labelSelector }) => name && labelSelector),
      "has a selector with a name, so that selector's labelSelector has no effect",
    ),
    ...(isPropagationPolicy(policy) ? ineffectiveInPropagation(policy) : []),
    ...(isOverridePolicy(policy) ? ineffectiveInOverride(reader, policy) : []),
  ];
}

function ineffectiveInPropagation({ spec }: PropagationPolicy): string[] {
  const placement = spec.placement ?? {};
  const strategy = strategyOf(placement);
  const { staticWeightList, dynamicWeight } = placement.replicaScheduling?.weightPreference ?? {};
  return [
    ...when(spec.association, 'sets association, which is deprecated and has no effect; use propagateDeps'),
    ...when(
      placement.spreadConstraints?.length && weightsOverruleSpread(placement),
      'divides by static weight, so its spreadConstraints have no effect',
    ),
    ...when(
      staticWeightList?.length && strategy !== 'StaticWeight',
      `has the strategy ${strategy}, so its staticWeightList has no effect`,
    ),
    ...when(
      dynamicWeight && strategy !== 'DynamicWeight',
      `has the strategy ${strategy}, so its dynamicWeight has no effect`,
    ),
  ];
}

function ineffectiveInOverride(reader: Reader, policy: OverridePolicy): string[] {
  const clusters = objectsOfKind(reader, hubKinds.cluster)
    .map(({ body }) => body)
    .filter(isCluster);
  const rules = overrideRulesOf(policy);
  const untargeted = rules.flatMap(({ targetCluster }, rule) =>
    clusters.some((cluster) => hasAffinity(targetCluster, cluster)) ? [] : describeOverrideRule(policy, rule),
  );
  return [
    ...when(untargeted.length, `targets no cluster at ${someOf(untargeted)}; see flotilla get clusters`),
    ...when(
      !policy.metadata.annotations?.[variablesAnnotation] && stringifyJson(rules).includes('${cluster.'),
      `lacks the annotation ${variablesAnnotation}: "true", so its \${cluster.…} stays as it is written`,
    ),
  ];
}
