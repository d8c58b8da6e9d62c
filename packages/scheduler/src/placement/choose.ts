import { targetsOf } from './assign.ts';
import { matchClusters, type Group } from './match.ts';
import { reasoningOf, whyUnplaceable } from './reasoning.ts';
import type { Choice, PlacementRequest } from './request.ts';
import { penalty } from './score.ts';
import { selectInGroup, type Fit, type Selection } from './select.ts';

/** Starts at the group in use. Earlier groups come last, so that a workload does not move back by itself. */
function inTurn(groups: Group[], { lastGroup, fromScratch }: PlacementRequest): Group[] {
  const serving = fromScratch ? 0 : groups.findIndex(({ name }) => name === lastGroup);
  return serving > 0 ? [...groups.slice(serving), ...groups.slice(0, serving)] : groups;
}

/**
 * Runs filter, score, select and assign for each affinity group, and takes the first group that fits. A group that
 * needs an avoided or down cluster loses to a later group that does not.
 */
export function choose(request: PlacementRequest): Choice {
  const { groups, spread } = matchClusters(request.rules, request.candidates);
  const selections: Selection[] = [];
  let best: { group: Group; fit: Fit } | undefined;
  for (const group of inTurn(groups, request)) {
    const selection = selectInGroup(request, group, spread);
    selections.push(selection);
    const { fit } = selection;
    if (typeof fit === 'object' && fit.penalty < (best?.fit.penalty ?? Infinity)) best = { group, fit };
    if (best?.fit.penalty === penalty.none) break;
  }
  const reasoning = () => reasoningOf(request, selections, best?.group);
  if (!best) return { outcome: 'unplaceable', reason: whyUnplaceable(request, selections), reasoning };
  const { name } = best.group;
  const targets = targetsOf(best.fit.selected, best.fit.division);
  return { outcome: 'placed', targets, ...(name !== undefined && { group: name }), reasoning };
}
