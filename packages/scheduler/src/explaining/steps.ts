import { dividesByCapacity, maxAvailableReplicas, refOfKey, strategyOf } from '@flotilla/core';
import type { PlacementStep, TemplateReasons } from '@flotilla/core';
import { Draft, type Placement } from '@flotilla/store';
import type { Placed } from '../binding/place.ts';
import { rulesOf } from '../binding/subject.ts';
import { decide } from '../decide.ts';
import { matchClusters } from '../placement/match.ts';
import { workloadOf, type Workload } from '../workloads/workload.ts';
import type { Preview } from './preview.ts';

/** Parses the reasoning's lines. An indented line is a figure of the step above, and starts with a cluster's name. */
function stepsOf({ choice }: Placed): PlacementStep[] {
  const steps: PlacementStep[] = [];
  for (const line of choice.reasoning().steps) {
    const [, cluster, text] = /^ {2}(\S+): (.*)$/.exec(line) ?? [];
    if (cluster && text) steps.at(-1)?.figures.push({ cluster, text });
    else steps.push({ text: line.replace(/:$/, ''), figures: [] });
  }
  return steps;
}

function roomStep({ context: { reader, fleet } }: Preview, placement: Placement, workload: Workload): PlacementStep {
  const { groups } = matchClusters(rulesOf(placement), fleet.members);
  const names = new Set(groups.flatMap(({ matches }) => matches.map(({ name }) => name)));
  const figures = [...names].map((cluster) => {
    const capacity = reader.get('capacities', cluster);
    const problem = capacity ? capacity.problem : 'it has not reported its nodes yet';
    const share = placement.targets.find((target) => target.cluster === cluster)?.replicas ?? 0;
    const room = `has ${share}, and room for ${maxAvailableReplicas(capacity, workload.podSpec)} more`;
    return { cluster, text: problem ? `${room}, since its capacity is unknown: ${problem}` : room };
  });
  return { text: 'shares and free room now', figures };
}

function rebalanced({ context, key, variant, binding }: Preview, { policy }: Placement): Placed | undefined {
  const draft = new Draft(context.reader);
  const variants =
    binding && variant !== undefined ? [{ name: variant, state: binding.state, policy: binding.policy }] : undefined;
  if (binding) draft.put('bindings', { ...binding, variants, rebalance: true });
  const part = decide({ ...context, reader: draft }, key).parts.find((one) => one.variant === variant);
  return part?.placed.find(({ placement }) => placement.policy === policy);
}

/** The capacity at the time of the division is not stored, so a rebalance is shown to illustrate the rule. */
function rebalanceSteps(preview: Preview, placement: Placement): PlacementStep[] {
  const fromScratch = rebalanced(preview, placement);
  return (fromScratch ? stepsOf(fromScratch) : [])
    .filter(({ figures }) => figures.length > 0)
    .map((step) => ({ ...step, text: `a rebalance would count each share as free room, and have ${step.text}` }));
}

/** Explains the affinity groups before the current one. The current one is tried first, so its reasoning omits them. */
function earlierGroupSteps(preview: Preview, placement: Placement, known: readonly PlacementStep[]): PlacementStep[] {
  const { group, terms } = placement;
  if (group === undefined || group === terms.placement?.clusterAffinities?.[0]?.affinityName) return [];
  const fromScratch = rebalanced(preview, placement);
  if (!fromScratch) return [];
  const better = fromScratch.placement.group;
  if (better !== group)
    return [{ text: `group ${better} would do now, but only a rebalance moves it there`, figures: [] }];
  return stepsOf(fromScratch).filter(
    ({ text }) => /^group \S+: /.test(text) && !known.some((step) => step.text === text),
  );
}

const setEarlier: PlacementStep = { text: 'the shares were set earlier, by the free room of that time', figures: [] };

function withRoom(preview: Preview, placement: Placement, workload: Workload, steps: PlacementStep[]): PlacementStep[] {
  const room = roomStep(preview, placement, workload);
  if (room.figures.length === 0) return steps;
  const isSteady =
    !placement.unplaceable && workload.replicas > 0 && steps.every(({ figures }) => figures.length === 0);
  return isSteady ? [...steps, setEarlier, room, ...rebalanceSteps(preview, placement)] : [...steps, room];
}

export function placementSteps(preview: Preview): TemplateReasons['placements'] {
  const workload = preview.template && workloadOf(preview.context.reader, preview.template.body);
  return preview.placed.map((placed) => {
    const { placement } = placed;
    const isByCapacity = workload && dividesByCapacity(strategyOf(rulesOf(placement)));
    const steps = isByCapacity ? withRoom(preview, placement, workload, stepsOf(placed)) : stepsOf(placed);
    return {
      policy: refOfKey(placement.policy),
      variant: preview.variant,
      steps: [...earlierGroupSteps(preview, placement, steps), ...steps],
    };
  });
}
