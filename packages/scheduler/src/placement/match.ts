import {
  cached,
  compareText,
  hasAffinity,
  tolerates,
  type ClusterAffinity,
  type PlacementRules,
  type Taint,
} from '@flotilla/core';
import { hashOf } from '../dividing/tie-breaker.ts';
import type { Candidate } from './request.ts';
import { spreadOf, weightsOverruleSpread, type Spread } from './spread-rules.ts';

/** A cluster that an affinity group matches, with the facts about it that do not depend on the template. */
export interface Match extends Candidate {
  hash: number;
  /** 0 for the group's own clusters, then 1 and up for its overflow groups. */
  tier: number;
  /** The largest static weight that names the cluster, or zero. */
  weight: number;
  /** A taint that the policy does not tolerate. */
  taint: Taint | undefined;
  /** The cluster's groups in each dimension of the spread. */
  groups: string[][];
  /** A dimension of the spread in which the cluster has no group. */
  lacks: string | undefined;
}

export interface Group {
  /** Absent for a plain `clusterAffinity`. */
  name?: string;
  affinity: ClusterAffinity | null | undefined;
  matches: Match[];
}

/** Depends only on the rules and the fleet, so the templates of a policy share it. */
export interface Matches {
  groups: Group[];
  /** Undefined without spread constraints, or if static weights overrule them. */
  spread: Spread | undefined;
}

function computeMatches(rules: PlacementRules, candidates: readonly Candidate[]): Matches {
  const spread = spreadOf(rules);
  const dimensions = spread?.dimensions ?? [];
  const weights = rules.replicaScheduling?.weightPreference?.staticWeightList ?? [];
  const tolerations = rules.clusterTolerations ?? [];
  const matchOf = ({ name, cluster, down }: Candidate, tier: number): Match => {
    const groups = dimensions.map((dimension) => dimension.groupsOf(cluster));
    const weight = weights.reduce(
      (most, entry) => (entry.weight > most && hasAffinity(entry.targetCluster, cluster) ? entry.weight : most),
      0,
    );
    const taint = cluster.spec?.taints?.find((one) => !tolerations.some((toleration) => tolerates(toleration, one)));
    const lacks = dimensions.find((_, index) => groups[index]?.length === 0)?.name;
    return { name, cluster, down, hash: hashOf(name), tier, weight, taint, groups, lacks };
  };
  const matchesOf = (tiers: Group['affinity'][]) => {
    const matches: Match[] = [];
    for (const candidate of candidates) {
      const tier = tiers.findIndex((affinity) => hasAffinity(affinity, candidate.cluster));
      if (tier >= 0) matches.push(matchOf(candidate, tier));
    }
    return matches.sort((a, b) => compareText(a.name, b.name));
  };
  const groups = rules.clusterAffinities?.length
    ? rules.clusterAffinities.map((affinity) => ({
        name: affinity.affinityName,
        affinity,
        matches: matchesOf([affinity, ...(affinity.overflowAffinities ?? [])]),
      }))
    : [{ affinity: rules.clusterAffinity, matches: matchesOf([rules.clusterAffinity]) }];
  return { groups, spread: weightsOverruleSpread(rules) ? undefined : spread };
}

const matchCache = new WeakMap<readonly Candidate[], WeakMap<PlacementRules, Matches>>();

export function matchClusters(rules: PlacementRules, candidates: readonly Candidate[]): Matches {
  const ofFleet = cached(matchCache, candidates, () => new WeakMap());
  return cached(ofFleet, rules, () => computeMatches(rules, candidates));
}
