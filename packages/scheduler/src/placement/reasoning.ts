import { count, formatTaint, someOf, strategyOf, taintKeys } from '@flotilla/core';
import { affinityMiss, demandsOf } from '../fleet/affinity.ts';
import type { Attempt, Fit } from './select.ts';
import { obstacleTo, reluctance, type Contender } from './filter.ts';
import type { Candidate, PlacementRequest, Reasoning } from './request.ts';
import { describeSpread } from './spread-rules.ts';
import { spreadClause } from './spread.ts';
import { surveyOf, type Group, type Match } from './match.ts';

function obstacleClause(request: PlacementRequest, match: Match): string | undefined {
  const isThere = request.last.some(({ cluster }) => cluster === match.name);
  const obstacle = obstacleTo(match, request, isThere);
  if (obstacle === 'barred') return request.barred.get(match.name);
  if (obstacle === 'overflow') return 'it is in an overflow group, which takes only replicas';
  if (obstacle === 'spread') return `it has no ${match.lacks}, which spreadConstraints go by`;
  if (!obstacle || !match.taint) return undefined;
  const taint = `the policy does not tolerate its taint ${formatTaint(match.taint)}`;
  return match.taint.key === taintKeys.cordoned ? `it is cordoned: ${taint}` : taint;
}

function whyNoMatch({ candidates }: PlacementRequest, { affinity }: Group): string {
  if (candidates.length === 0) return 'no cluster has joined';
  const demands = demandsOf(affinity);
  const unmet = demands.find((demand) => !candidates.some(({ cluster }) => demand.holds(cluster)));
  return `no cluster ${(unmet ? [unmet] : demands).map((demand) => demand.wish()).join(' and ')}`;
}

function whyFailed(request: PlacementRequest, { group, fit }: Attempt): string {
  if (typeof fit === 'string') return fit;
  if (fit)
    return `it would need a cluster that ${fit.reluctance === reluctance.down ? 'is down' : 'it once had to leave'}`;
  if (group.matches.length === 0) return whyNoMatch(request, group);
  const shown = group.matches.slice(0, 3).map((match) => `${match.name}: ${obstacleClause(request, match)}`);
  const others = group.matches.length - shown.length;
  return `no matching cluster can take it (${shown.join('; ')}${others > 0 ? `; and ${others} more` : ''})`;
}

export function whyUnplaceable(request: PlacementRequest, attempts: readonly Attempt[]): string {
  return attempts
    .map(
      (tried) => `${tried.group.name === undefined ? '' : `group ${tried.group.name}: `}${whyFailed(request, tried)}`,
    )
    .join('; ');
}

function contenderClause(request: PlacementRequest, { selected, division }: Fit, cluster: Contender): string {
  const { spread } = surveyOf(request.rules, request.candidates);
  const isSelected = selected.includes(cluster);
  const isTaken = isSelected && (division?.shares.has(cluster.name) ?? true);
  const isPassedOver = !isTaken && !cluster.present && !(isSelected && strategyOf(request.rules) === 'StaticWeight');
  if (isPassedOver && cluster.avoided) return 'the workload once had to leave it, and goes back only on a rebalance';
  if (isPassedOver && cluster.reluctance === reluctance.down) return 'it is down, and other clusters will do';
  if (spread && !isSelected) return spreadClause(spread, selected, cluster);
  if (division) return division.clause(cluster.name);
  if (!spread) return 'it matches the placement';
  return cluster.present ? 'spreadConstraints keep it, since it has the object' : 'spreadConstraints select it';
}

/** What the deciding attempt made of a cluster that its group takes. */
function matchClause(request: PlacementRequest, tried: Attempt, match: Match): string {
  const contender = tried.contenders.find(({ name }) => name === match.name);
  if (!contender) return obstacleClause(request, match) ?? '';
  if (typeof tried.fit !== 'object') return `it is eligible, but ${whyFailed(request, tried)}`;
  const clause = contenderClause(request, tried.fit, contender);
  return match.taint ? `${clause}; its taint ${formatTaint(match.taint)} keeps only new objects out` : clause;
}

function clusterClause(
  request: PlacementRequest,
  attempts: readonly Attempt[],
  winner: Group | undefined,
  { name, cluster }: Candidate,
): string {
  const { groups } = surveyOf(request.rules, request.candidates);
  const matchIn = (group: Group) => group.matches.find((match) => match.name === name);
  const group = [winner, ...groups].find((each) => each && matchIn(each));
  const match = group && matchIn(group);
  if (!group || !match) {
    const missOf = (each: Group) =>
      `${each.name === undefined ? '' : `group ${each.name}: `}${affinityMiss(each.affinity, cluster)}`;
    return groups.map(missOf).join('; ');
  }
  const tried = attempts.find((each) => each.group === group);
  if (tried && (group === winner || typeof tried.fit !== 'object')) return matchClause(request, tried, match);
  return obstacleClause(request, match) ?? `it is in group ${group.name}, and group ${winner?.name} serves`;
}

function fitSteps({ rules, candidates, replicas }: PlacementRequest, { selected, division }: Fit): string[] {
  const { spread } = surveyOf(rules, candidates);
  const names = someOf(
    selected.map(({ name }) => name),
    10,
  );
  const steps: string[] = [];
  if (spread) steps.push(`spreadConstraints (${describeSpread(spread)}) select ${names}`);
  else if (rules.spreadConstraints?.length)
    steps.push('spreadConstraints set no limits, since static weights overrule them');
  if (division) return [...steps, ...division.steps()];
  const why = strategyOf(rules) === 'Duplicated' ? 'Duplicated' : 'It has no replicas to divide';
  const copy = replicas === undefined ? 'a copy' : `${replicas > 1 ? 'all ' : ''}${count(replicas, 'replica')}`;
  return [...steps, `${why}: each cluster gets ${copy}`];
}

export function reasoningOf(
  request: PlacementRequest,
  attempts: readonly Attempt[],
  winner: Group | undefined,
): Reasoning {
  const steps = attempts.flatMap((tried) => {
    const { group, fit } = tried;
    if (group !== winner || typeof fit !== 'object') return whyUnplaceable(request, [tried]);
    if (group.name === undefined) return fitSteps(request, fit);
    const how = group.name === request.lastGroup && !request.afresh ? 'goes on serving' : 'serves';
    return [`group ${group.name} ${how}`, ...fitSteps(request, fit)];
  });
  const clauses = request.candidates.map(
    (each) => [each.name, clusterClause(request, attempts, winner, each)] as const,
  );
  return { clusters: new Map(clauses), steps };
}
