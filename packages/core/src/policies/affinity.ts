import { cached } from '../cached.ts';
import { stringAt } from '../json/value.ts';
import { matchesLabels, type LabelSelector } from '../selectors/labels.ts';
import { someOf } from '../wording.ts';
import type { Cluster } from './cluster.ts';
import type { PlacementRules } from './placement.ts';
import type { ClusterAffinity } from './selection.ts';

export function fieldValues({ spec }: Cluster, field: 'provider' | 'region' | 'zone'): string[] {
  if (field === 'zone') return spec?.zones ?? [];
  const value = spec?.[field];
  return value ? [value] : [];
}

export function labelValues({ metadata }: Cluster, key: string): string[] {
  const value = stringAt(metadata.labels, key);
  return value === undefined ? [] : [value];
}

/** One condition that an affinity puts on a cluster. */
export interface Constraint {
  matches(cluster: Cluster): boolean;
  /** The condition as words that follow "no cluster", such as `has the label env=prod`. */
  wanted(): string;
  /** Why this cluster fails the condition. */
  mismatch(cluster: Cluster): string;
}

type Operator = 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';

function labelConstraint(key: string, operator: Operator, values: string[]): Constraint {
  const selector = { matchExpressions: [{ key, operator, values }] };
  const wanted = () => {
    const label = values.length > 0 ? `${key}=${values.join(' or ')}` : key;
    return `${operator === 'In' || operator === 'Exists' ? 'has' : 'lacks'} the label ${label}`;
  };
  return {
    matches: ({ metadata }) => matchesLabels(selector, metadata.labels),
    wanted,
    mismatch(cluster) {
      const [value] = labelValues(cluster, key);
      const fact = value === undefined ? `it has no label ${key}` : `it has the label ${key}=${value}`;
      return `${fact}, and the policy wants a cluster that ${wanted()}`;
    },
  };
}

function fieldConstraint(key: 'provider' | 'region' | 'zone', operator: Operator, values: string[]): Constraint {
  const wanted = () => `has ${operator === 'In' ? `the ${key}` : `a ${key} other than`} ${values.join(' or ')}`;
  return {
    matches: (cluster) => fieldValues(cluster, key).some((value) => values.includes(value)) === (operator === 'In'),
    wanted,
    mismatch(cluster) {
      const own = fieldValues(cluster, key).join(', ');
      return `${own ? `its ${key} is ${own}` : `it has no ${key}`}, and the policy wants a cluster that ${wanted()}`;
    },
  };
}

function nameConstraint(names: string[]): Constraint {
  return {
    matches: ({ metadata }) => names.includes(metadata.name),
    wanted: () => `is among clusterNames (${someOf(names)})`,
    mismatch: () => `it is not among clusterNames (${someOf(names)})`,
  };
}

function excludeConstraint(names: string[]): Constraint {
  return {
    matches: ({ metadata }) => !names.includes(metadata.name),
    wanted: () => `is outside exclude (${someOf(names)})`,
    mismatch: () => 'the policy lists it under exclude',
  };
}

/** A selector's `matchLabels` and `matchExpressions`, all as expressions. */
export function expressionsOf(selector: LabelSelector | null | undefined) {
  const labels = Object.entries(selector?.matchLabels ?? {});
  const asExpressions = labels.map(([key, value]) => ({ key, operator: 'In' as const, values: [value] }));
  return [...asExpressions, ...(selector?.matchExpressions ?? [])];
}

const constraints = new WeakMap<ClusterAffinity, Constraint[]>();

export function constraintsOf(affinity: ClusterAffinity | null | undefined): Constraint[] {
  if (!affinity) return [];
  const { clusterNames, exclude, labelSelector: labels, fieldSelector: fields } = affinity;
  return cached(constraints, affinity, () => [
    ...(exclude?.length ? [excludeConstraint(exclude)] : []),
    ...(clusterNames?.length ? [nameConstraint(clusterNames)] : []),
    ...expressionsOf(labels).map(({ key, operator, values }) => labelConstraint(key, operator, values ?? [])),
    ...(fields?.matchExpressions ?? []).map(({ key, operator, values }) => fieldConstraint(key, operator, values)),
  ]);
}

/** Every part of the affinity must match. An absent affinity matches every cluster. */
export function hasAffinity(affinity: ClusterAffinity | null | undefined, cluster: Cluster): boolean {
  return constraintsOf(affinity).every((constraint) => constraint.matches(cluster));
}

/** Why an affinity does not match a cluster. Undefined if it does. */
export function affinityMismatch(affinity: ClusterAffinity | null | undefined, cluster: Cluster): string | undefined {
  return constraintsOf(affinity)
    .find((constraint) => !constraint.matches(cluster))
    ?.mismatch(cluster);
}

/** Includes the overflow groups. */
export function matchesAnyAffinity(rules: PlacementRules | null | undefined, cluster: Cluster): boolean {
  const groups = rules?.clusterAffinities?.flatMap((group) => [group, ...(group.overflowAffinities ?? [])]) ?? [];
  return (groups.length > 0 ? groups : [rules?.clusterAffinity]).some((affinity) => hasAffinity(affinity, cluster));
}
