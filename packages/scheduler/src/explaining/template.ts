import { refOfKey, type ObjectKey, type TemplateReasons } from '@flotilla/core';
import { propagationPolicies } from '../claiming/selection.ts';
import type { Context } from '../context.ts';
import { clusterReasons } from './clusters.ts';
import { explainDependencies, workloadsNaming } from './dependencies.ts';
import { nearestMiss } from './near-miss.ts';
import { explainOverrides } from './overrides.ts';
import { previewOf } from './preview.ts';
import { placementSteps } from './steps.ts';
import { verdictsOf } from './verdicts.ts';

/** Decides a template as the scheduler does, and returns the reasons for the clusters that `isAsked` accepts. */
export function explainTemplate(
  context: Context,
  key: ObjectKey,
  isAsked: (entry: { cluster: string }) => boolean = () => true,
): TemplateReasons {
  const { reader } = context;
  const preview = previewOf(context, key);
  const policies = [...verdictsOf(preview)].map(([policy, verdict]) => ({ policy: refOfKey(policy), ...verdict }));
  const namedBy = workloadsNaming(reader, key);
  const isWanted = policies.some(({ outcome }) => outcome === 'Claims') || namedBy.some(({ brings }) => brings);
  const clusters = clusterReasons(preview).filter(isAsked);
  const names = clusters.map(({ cluster }) => cluster);
  return {
    policies,
    nearestMiss:
      preview.template && !isWanted ? nearestMiss(propagationPolicies(reader), [preview.template]) : undefined,
    namedBy,
    clusters,
    placements: placementSteps(preview).map(({ policy, steps }) => ({
      policy,
      steps: steps
        .filter(({ figures }) => figures.length === 0 || figures.some(isAsked))
        .map(({ text, figures }) => ({ text, figures: figures.filter(isAsked) })),
    })),
    overrides: explainOverrides(preview, names),
    dependencies: explainDependencies(preview, names),
  };
}
