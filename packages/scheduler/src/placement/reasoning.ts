import { affinityMismatch, constraintsOf, count, formatTaint, someOf, strategyOf, taintKeys } from '@flotilla/core';
import { filterReason, type Feasible } from './filter.ts';
import { matchClusters, type Group, type Match } from './match.ts';
import type { Candidate, PlacementRequest, Reasoning } from './request.ts';
import { penalty } from './score.ts';
import type { Fit, Selection } from './select.ts';
import { describeSpread } from './spread-rules.ts';
import { spreadClause } from './spread.ts';

function filterClause(request: PlacementRequest, match: Match): string | undefined {
  const isThere = request.last.some(({ cluster }) => cluster === match.name);
  const obstacle = filterReason(match, request, isThere);
  if (obstacle === 'excluded') return request.excluded.get(match.name);
  if (obstacle === 'overflow') return 'it is in an overflow group, which takes only replicas';
  if (obstacle === 'spread') return `it has no ${match.lacks}, which spreadConstraints go by`;
  if (!obstacle || !match.taint) return undefined;
  const taint = `the policy does not tolerate its taint ${formatTaint(match.taint)}`;
  return match.taint.key === taintKeys.cordoned ? `it is cordoned: ${taint}` : taint;
}

function inGroup({ name }: Group, text: string | undefined): string {
  return `${name === undefined ? '' : `group ${name}: `}${text}`;
}

function whyNoMatch({ candidates }: PlacementRequest, { affinity }: Group): string {
  if (candidates.length === 0) return 'no cluster has joined';
  const constraints = constraintsOf(affinity);
  const unmet = constraints.find((constraint) => !candidates.some(({ cluster }) => constraint.matches(cluster)));
  return `no cluster ${(unmet ? [unmet] : constraints).map((constraint) => constraint.wanted()).join(' and ')}`;
}

function whyFailed(request: PlacementRequest, { group, fit }: Selection): string {
  if (typeof fit === 'string') return fit;
  if (fit) return `it would need a cluster that ${fit.penalty === penalty.down ? 'is down' : 'it once had to leave'}`;
  if (group.matches.length === 0) return whyNoMatch(request, group);
  const shown = group.matches.slice(0, 3).map((match) => `${match.name}: ${filterClause(request, match)}`);
  const others = group.matches.length - shown.length;
  return `no matching cluster can take it (${shown.join('; ')}${others > 0 ? `; and ${others} more` : ''})`;
}

export function whyUnplaceable(request: PlacementRequest, selections: readonly Selection[]): string {
  return selections.map((selection) => inGroup(selection.group, whyFailed(request, selection))).join('; ');
}

function feasibleClause(request: PlacementRequest, { selected, division }: Fit, cluster: Feasible): string {
  const { spread } = matchClusters(request.rules, request.candidates);
  const isSelected = selected.includes(cluster);
  const isTaken = isSelected && (division?.shares.has(cluster.name) ?? true);
  const isPassedOver = !isTaken && !cluster.present && !(isSelected && strategyOf(request.rules) === 'StaticWeight');
  if (isPassedOver && cluster.avoided) return 'the workload once had to leave it, and goes back only on a rebalance';
  if (isPassedOver && cluster.penalty === penalty.down) return 'it is down, and other clusters will do';
  if (spread && !isSelected) return spreadClause(spread, selected, cluster);
  if (division) return division.clause(cluster.name);
  if (!spread) return 'it matches the placement';
  return cluster.present ? 'spreadConstraints keep it, since it has the object' : 'spreadConstraints select it';
}

function matchClause(request: PlacementRequest, selection: Selection, match: Match): string {
  const found = selection.feasible.find(({ name }) => name === match.name);
  if (!found) return filterClause(request, match) ?? '';
  if (typeof selection.fit !== 'object') return `it is eligible, but ${whyFailed(request, selection)}`;
  const clause = feasibleClause(request, selection.fit, found);
  return match.taint ? `${clause}; its taint ${formatTaint(match.taint)} keeps only new objects out` : clause;
}

function clusterClause(
  request: PlacementRequest,
  selections: readonly Selection[],
  winner: Group | undefined,
  { name, cluster }: Candidate,
): string {
  const { groups } = matchClusters(request.rules, request.candidates);
  const matchIn = (group: Group) => group.matches.find((match) => match.name === name);
  const group = [winner, ...groups].find((each) => each && matchIn(each));
  const match = group && matchIn(group);
  if (!group || !match) return groups.map((each) => inGroup(each, affinityMismatch(each.affinity, cluster))).join('; ');
  const selection = selections.find((each) => each.group === group);
  if (selection && (group === winner || typeof selection.fit !== 'object'))
    return matchClause(request, selection, match);
  return filterClause(request, match) ?? `it is in group ${group.name}, and group ${winner?.name} serves`;
}

function fitSteps({ rules, candidates, replicas }: PlacementRequest, { selected, division }: Fit): string[] {
  const { spread } = matchClusters(rules, candidates);
  const names = selected.map(({ name }) => name);
  const steps: string[] = [];
  if (spread) steps.push(`spreadConstraints (${describeSpread(spread)}) select ${someOf(names, 10)}`);
  else if (rules.spreadConstraints?.length)
    steps.push('spreadConstraints set no limits, since static weights overrule them');
  if (division) return [...steps, ...division.steps()];
  const why = strategyOf(rules) === 'Duplicated' ? 'Duplicated' : 'It has no replicas to divide';
  const copy = replicas === undefined ? 'a copy' : `${replicas > 1 ? 'all ' : ''}${count(replicas, 'replica')}`;
  return [...steps, `${why}: each cluster gets ${copy}`];
}

export function reasoningOf(
  request: PlacementRequest,
  selections: readonly Selection[],
  winner: Group | undefined,
): Reasoning {
  const steps = selections.flatMap((selection) => {
    const { group, fit } = selection;
    if (group !== winner || typeof fit !== 'object') return whyUnplaceable(request, [selection]);
    if (group.name === undefined) return fitSteps(request, fit);
    const how = group.name === request.lastGroup && !request.fromScratch ? 'goes on serving' : 'serves';
    return [`group ${group.name} ${how}`, ...fitSteps(request, fit)];
  });
  const clauses = request.candidates.map(
    (each) => [each.name, clusterClause(request, selections, winner, each)] as const,
  );
  return { clusters: new Map(clauses), steps };
}
