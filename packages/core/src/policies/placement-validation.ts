import type { Problem } from '../fault.ts';
import { dividesByCapacity, strategyOf } from './division.ts';
import type { AffinityGroup, PlacementRules, SpreadConstraint } from './placement.ts';
import { inEach, problemIf } from '../validation/rules.ts';

/** The fields of a placement that contradict each other. */
export function placementProblems(placement: PlacementRules): Problem[] {
  const { clusterAffinity, clusterAffinities, spreadConstraints, workloadAffinity } = placement;
  const { affinity, antiAffinity } = workloadAffinity ?? {};
  return [
    ...problemIf(
      clusterAffinity && clusterAffinities?.length,
      ['clusterAffinities'],
      'cannot be used together with clusterAffinity; keep one of them',
    ),
    ...inEach('clusterAffinities', clusterAffinities, (group, earlier) => [
      ...nameProblems(group, earlier),
      ...overflowProblems(group, placement),
    ]),
    ...spreadProblems(spreadConstraints ?? []),
    ...problemIf(
      affinity && affinity.groupByLabelKey === antiAffinity?.groupByLabelKey,
      ['workloadAffinity', 'antiAffinity', 'groupByLabelKey'],
      'must differ from that of affinity',
    ),
  ];
}

function nameProblems({ affinityName }: AffinityGroup, others: readonly AffinityGroup[]): Problem[] {
  const taken = others.some((other) => other.affinityName === affinityName);
  return problemIf(taken, ['affinityName'], 'is the name of another group; give each its own');
}

function overflowProblems(group: AffinityGroup, placement: PlacementRules): Problem[] {
  if (!group.overflowAffinities?.length) return [];
  const choosesClusters =
    group.labelSelector || group.fieldSelector || group.clusterNames?.length || group.exclude?.length;
  return [
    ...problemIf(
      !dividesByCapacity(strategyOf(placement)),
      ['overflowAffinities'],
      'needs replicaScheduling that is Divided, and either Aggregated or by dynamicWeight',
    ),
    ...problemIf(
      !choosesClusters,
      ['overflowAffinities'],
      'needs a group to overflow from; put clusterNames, labelSelector, fieldSelector or exclude beside it',
    ),
    ...inEach('overflowAffinities', group.overflowAffinities, (overflow, earlier) =>
      nameProblems(overflow, [group, ...earlier]),
    ),
  ];
}

function fieldOf({ spreadByField, spreadByLabel }: SpreadConstraint) {
  return spreadByField ?? (spreadByLabel ? undefined : 'cluster');
}

function spreadProblems(constraints: readonly SpreadConstraint[]): Problem[] {
  const fields = constraints.flatMap((constraint) => fieldOf(constraint) ?? []);
  return [
    ...inEach('spreadConstraints', constraints, (constraint, earlier) => {
      const { spreadByField, spreadByLabel, minGroups, maxGroups } = constraint;
      const field = fieldOf(constraint);
      const repeats = field && earlier.some((other) => fieldOf(other) === field);
      return [
        ...problemIf(spreadByField && spreadByLabel, ['spreadByLabel'], 'cannot be used together with spreadByField'),
        ...problemIf(repeats, ['spreadByField'], `an earlier constraint spreads by ${field} already`),
        ...problemIf(maxGroups && maxGroups < (minGroups ?? 0), ['maxGroups'], 'must be at least minGroups'),
      ];
    }),
    ...problemIf(
      fields.length > 0 && !fields.includes('cluster'),
      ['spreadConstraints'],
      `spreading by ${fields[0]} also needs a constraint with spreadByField: cluster`,
    ),
  ];
}
