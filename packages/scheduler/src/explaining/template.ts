import { refOfKey, type ObjectKey, type TemplateReasons } from '@flotilla/core';
import { wantedClusters } from '../binding/claimed.ts';
import { propagationPolicies } from '../claiming/selection.ts';
import type { Context } from '../context.ts';
import { clusterReasons } from './clusters.ts';
import { explainDependencies, workloadsNaming } from './dependencies.ts';
import { nearestMiss } from './near-miss.ts';
import { explainOverrides } from './overrides.ts';
import { previewsOf } from './preview.ts';
import { placementSteps } from './steps.ts';
import { verdictsOf } from './verdicts.ts';

/** Decides a template as the scheduler does, and returns the reasons for the clusters that `isAsked` accepts. */
export function explainTemplate(
  context: Context,
  key: ObjectKey,
  isAsked: (entry: { cluster: string }) => boolean = () => true,
): TemplateReasons {
  const { reader } = context;
  const previews = previewsOf(context, key);
  const policies = previews.flatMap((preview) =>
    [...verdictsOf(preview)].map(([policy, verdict]) => ({
      policy: refOfKey(policy),
      variant: preview.variant,
      ...verdict,
    })),
  );
  const templates = previews.flatMap(({ template }) => template ?? []);
  const variants = previews.flatMap(({ template, binding }) =>
    template?.variant
      ? {
          name: template.variant.name,
          clusters: binding ? wantedClusters(binding).filter((cluster) => isAsked({ cluster })) : [],
        }
      : [],
  );
  const namedBy = workloadsNaming(reader, key);
  const isWanted = policies.some(({ outcome }) => outcome === 'Claims') || namedBy.some(({ brings }) => brings);
  const clusters = clusterReasons(reader, previews).filter(isAsked);
  const names = clusters.map(({ cluster }) => cluster);
  return {
    policies,
    nearestMiss: templates.length > 0 && !isWanted ? nearestMiss(propagationPolicies(reader), templates) : undefined,
    namedBy,
    clusters,
    variants: variants.length > 0 ? variants : undefined,
    placements: previews.flatMap(placementSteps).map(({ steps, ...placement }) => ({
      ...placement,
      steps: steps
        .filter(({ figures }) => figures.length === 0 || figures.some(isAsked))
        .map(({ text, figures }) => ({ text, figures: figures.filter(isAsked) })),
    })),
    overrides: explainOverrides(previews, names),
    dependencies: explainDependencies(reader, previews, names),
  };
}
