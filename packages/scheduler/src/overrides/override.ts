import {
  describeOverrideRule,
  describeRef,
  Fault,
  hasAffinity,
  keyOf,
  overrideRulesOf,
  refOf,
  usesVariables,
} from '@flotilla/core';
import type { Cluster, Json, ObjectKey, OverridePolicy, Overriders, Resource } from '@flotilla/core';
import { overrideImages, overrideWords } from './containers.ts';
import { overrideField } from './embedded.ts';
import { overrideMetadata } from './metadata.ts';
import { overridePlaintext } from './plaintext.ts';
import { checkResult } from './result.ts';
import { Variables } from './variables.ts';

/** One rule that targeted the cluster, whether or not it changed anything. */
export interface OverrideStep {
  policy: ObjectKey;
  rule: number;
  before: Resource;
  after: Resource;
}

/** On failure, `steps` ends before the failed rule. The reason quotes no value from the manifest or the policy. */
export type Overridden = { steps: OverrideStep[] } & (
  { outcome: 'overridden'; manifest: Resource } | { outcome: 'failed'; reason: string }
);

/** Applies the policies in order for one cluster. Returns the same manifest object if no rule targets the cluster. */
export function override(manifest: Resource, policies: readonly OverridePolicy[], cluster: Cluster): Overridden {
  const steps: OverrideStep[] = [];
  for (const policy of policies) {
    const variables = new Variables(usesVariables(policy) ? cluster : undefined);
    for (const [rule, { targetCluster, overriders }] of overrideRulesOf(policy).entries()) {
      if (!hasAffinity(targetCluster, cluster)) continue;
      const before = steps.at(-1)?.after ?? manifest;
      try {
        const after = checkResult(before, applyOverriders(before, overriders, variables));
        steps.push({ policy: keyOf(refOf(policy)), rule, before, after });
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        const where = `${describeRef(refOf(policy))} fails at ${describeOverrideRule(policy, rule)}`;
        return { outcome: 'failed', steps, reason: `${where}: ${error.message}` };
      }
    }
  }
  return { outcome: 'overridden', steps, manifest: steps.at(-1)?.after ?? manifest };
}

/** Applies the overriders in Karmada's order, whatever their order in the file. */
function applyOverriders(manifest: Resource, overriders: Overriders, variables: Variables): Json {
  let result: Json = manifest;
  const each = <Name extends keyof Overriders>(
    name: Name,
    apply: (overrider: NonNullable<Overriders[Name]>[number]) => Json,
  ) => {
    for (const [index, overrider] of (overriders[name] ?? []).entries()) {
      try {
        result = apply(overrider);
      } catch (error) {
        throw error instanceof Fault ? new Fault(error.code, `${name}[${index}] ${error.message}`) : error;
      }
    }
  };
  each('imageOverrider', (overrider) => overrideImages(result, overrider, variables));
  each('commandOverrider', (overrider) => overrideWords(result, 'command', overrider, variables));
  each('argsOverrider', (overrider) => overrideWords(result, 'args', overrider, variables));
  each('labelsOverrider', (overrider) => overrideMetadata(result, 'labels', overrider, variables));
  each('annotationsOverrider', (overrider) => overrideMetadata(result, 'annotations', overrider, variables));
  each('fieldOverrider', (overrider) => overrideField(result, overrider, variables));
  each('plaintext', (overrider) => overridePlaintext(result, overrider, variables));
  return result;
}
