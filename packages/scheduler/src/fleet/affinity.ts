import {
  matchesLabels,
  someOf,
  stringAt,
  type Cluster,
  type PlacementRules,
  type ClusterAffinity,
} from '@flotilla/core';

export function fieldValues({ spec }: Cluster, field: 'provider' | 'region' | 'zone'): string[] {
  if (field === 'zone') return spec?.zones ?? [];
  const value = spec?.[field];
  return value ? [value] : [];
}

export function labelValues({ metadata }: Cluster, key: string): string[] {
  const value = stringAt(metadata.labels, key);
  return value === undefined ? [] : [value];
}

/** One thing that an affinity asks of a cluster. */
export interface Demand {
  holds(cluster: Cluster): boolean;
  /** What a cluster must do, to follow "no cluster": `has the label env=prod`. */
  wish(): string;
  /** Why this cluster fails it. */
  miss(cluster: Cluster): string;
}

type Operator = 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';

function labelDemand(key: string, operator: Operator, values: string[]): Demand {
  const selector = { matchExpressions: [{ key, operator, values }] };
  const wish = () => {
    const label = values.length > 0 ? `${key}=${values.join(' or ')}` : key;
    return `${operator === 'In' || operator === 'Exists' ? 'has' : 'lacks'} the label ${label}`;
  };
  return {
    holds: ({ metadata }) => matchesLabels(selector, metadata.labels),
    wish,
    miss(cluster) {
      const [value] = labelValues(cluster, key);
      const fact = value === undefined ? `it has no label ${key}` : `it has the label ${key}=${value}`;
      return `${fact}, and the policy wants a cluster that ${wish()}`;
    },
  };
}

function fieldDemand(key: 'provider' | 'region' | 'zone', operator: Operator, values: string[]): Demand {
  const wish = () => `has ${operator === 'In' ? `the ${key}` : `a ${key} other than`} ${values.join(' or ')}`;
  return {
    holds: (cluster) => fieldValues(cluster, key).some((value) => values.includes(value)) === (operator === 'In'),
    wish,
    miss(cluster) {
      const own = fieldValues(cluster, key).join(', ');
      return `${own ? `its ${key} is ${own}` : `it has no ${key}`}, and the policy wants a cluster that ${wish()}`;
    },
  };
}

function nameDemand(names: string[]): Demand {
  return {
    holds: ({ metadata }) => names.includes(metadata.name),
    wish: () => `is among clusterNames (${someOf(names)})`,
    miss: () => `it is not among clusterNames (${someOf(names)})`,
  };
}

function exclusionDemand(names: string[]): Demand {
  return {
    holds: ({ metadata }) => !names.includes(metadata.name),
    wish: () => `is outside exclude (${someOf(names)})`,
    miss: () => 'the policy lists it under exclude',
  };
}

const demands = new WeakMap<ClusterAffinity, Demand[]>();

export function demandsOf(affinity: ClusterAffinity | null | undefined): Demand[] {
  if (!affinity) return [];
  const { clusterNames, exclude, labelSelector: labels, fieldSelector: fields } = affinity;
  const list = demands.get(affinity) ?? [
    ...(exclude?.length ? [exclusionDemand(exclude)] : []),
    ...(clusterNames?.length ? [nameDemand(clusterNames)] : []),
    ...Object.entries(labels?.matchLabels ?? {}).map(([key, value]) => labelDemand(key, 'In', [value])),
    ...(labels?.matchExpressions ?? []).map(({ key, operator, values }) => labelDemand(key, operator, values ?? [])),
    ...(fields?.matchExpressions ?? []).map(({ key, operator, values }) => fieldDemand(key, operator, values)),
  ];
  demands.set(affinity, list);
  return list;
}

/** Every part that is given must hold. An absent affinity takes every cluster. */
export function hasAffinity(affinity: ClusterAffinity | null | undefined, cluster: Cluster): boolean {
  return demandsOf(affinity).every((demand) => demand.holds(cluster));
}

/** Why an affinity does not take a cluster, if it does not. */
export function affinityMiss(affinity: ClusterAffinity | null | undefined, cluster: Cluster): string | undefined {
  return demandsOf(affinity)
    .find((demand) => !demand.holds(cluster))
    ?.miss(cluster);
}

/** Whether any of the rules' affinities names this cluster. */
export function mayTake(rules: PlacementRules | null | undefined, cluster: Cluster): boolean {
  const groups = rules?.clusterAffinities?.flatMap((group) => [group, ...(group.overflowAffinities ?? [])]) ?? [];
  return (groups.length > 0 ? groups : [rules?.clusterAffinity]).some((affinity) => hasAffinity(affinity, cluster));
}
