import { sameJson } from '@flotilla/core';
import { withAdditions } from '../ignoring/additions.ts';
import { autoscalerOf } from '../ignoring/autoscalers.ts';
import { pathsFilledIn } from '../ignoring/blanks.ts';
import { replicasOf, keepsAutoscaledReplicas, keepsUnsetReplicas } from '../ignoring/replicas.ts';
import { compare, type ComparisonInput } from '../strategies/compare.ts';
import type { Comparison } from '../strategies/strategy.ts';
import type { ApplyContext } from '../writing/step.ts';

export interface SharedComparison {
  /** The input with a platform's additions put into the manifests, and other writers' fields ignored. */
  input: ComparisonInput;
  comparison: Comparison;
  /** The replica count differs from the template's, and is left to an autoscaler. */
  autoscaled: boolean;
}

/** Compares, ignoring the fields that an autoscaler or the platform manages. This needs no policy. */
export async function compareSharedFields(context: ApplyContext, own: ComparisonInput): Promise<SharedComparison> {
  const { kind, strategy } = context;
  const { member, ref, attempts } = context.step;
  const plain = compare(strategy, own);
  const { additions, ...extended } = withAdditions({ ...own, kind }, plain.differences, attempts.record.additions);
  attempts.record = { ...attempts.record, additions: additions.length > 0 ? additions : undefined };

  const replicas = replicasOf(kind, own);
  const isUnset = keepsUnsetReplicas(replicas);
  const wouldScale = !isUnset && plain.differences.some(({ path }) => sameJson(path, replicas.path));
  const autoscaler = wouldScale ? await autoscalerOf(member, ref, own.live, replicas.path) : undefined;
  const autoscaled = autoscaler !== undefined && keepsAutoscaledReplicas(replicas, autoscaler);

  const left = [
    ...pathsFilledIn(plain.differences, { ...own, kind }),
    ...(isUnset || autoscaled ? [replicas.path] : []),
  ];
  if (left.length === 0 && extended.manifest === own.manifest) return { input: own, comparison: plain, autoscaled };
  const input = { ...own, ...extended, ignored: [...own.ignored, ...left] };
  return { input, comparison: compare(strategy, input), autoscaled };
}
