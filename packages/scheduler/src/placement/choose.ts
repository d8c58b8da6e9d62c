import type { Target } from '@flotilla/store';
import { attempt, type Attempt, type Fit } from './select.ts';
import { reluctance } from './filter.ts';
import { reasoningOf, whyUnplaceable } from './reasoning.ts';
import type { Choice, PlacementRequest } from './request.ts';
import { surveyOf, type Group } from './match.ts';

/** From the group that serves now. Those before it come last, so that a workload does not move back by itself. */
function inTurn(groups: Group[], { lastGroup, afresh }: PlacementRequest): Group[] {
  const serving = afresh ? 0 : groups.findIndex(({ name }) => name === lastGroup);
  return serving > 0 ? [...groups.slice(serving), ...groups.slice(0, serving)] : groups;
}

function targetsOf({ selected, division }: Fit): Target[] {
  if (!division) return selected.map(({ name }) => ({ cluster: name }));
  const { shares } = division;
  return selected
    .filter(({ name }) => shares.has(name))
    .map(({ name }) => ({ cluster: name, replicas: shares.get(name) }));
}

/** Takes the first affinity group that fits. One that needs an avoided or down cluster yields to one that does not. */
export function choose(request: PlacementRequest): Choice {
  const { groups, spread } = surveyOf(request.rules, request.candidates);
  const attempts: Attempt[] = [];
  let best: { group: Group; fit: Fit } | undefined;
  for (const group of inTurn(groups, request)) {
    const tried = attempt(request, group, spread);
    attempts.push(tried);
    const { fit } = tried;
    if (typeof fit === 'object' && fit.reluctance < (best?.fit.reluctance ?? Infinity)) best = { group, fit };
    if (best?.fit.reluctance === reluctance.none) break;
  }
  const reasoning = () => reasoningOf(request, attempts, best?.group);
  if (!best) return { outcome: 'unplaceable', reason: whyUnplaceable(request, attempts), reasoning };
  const { name } = best.group;
  return { outcome: 'placed', targets: targetsOf(best.fit), ...(name !== undefined && { group: name }), reasoning };
}
