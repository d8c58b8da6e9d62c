import {
  count,
  fieldValues,
  labelValues,
  strategyOf,
  type Cluster,
  type PlacementRules,
  type SpreadConstraint,
} from '@flotilla/core';

export interface Bounds {
  min: number;
  max: number;
}

/** A spread constraint on anything but the number of clusters. */
export interface Dimension extends Bounds {
  /** `region`, or `label tier`. */
  name: string;
  /** `2 regions`, or `2 values of the label tier`. */
  amount(groups: number): string;
  /** A cluster can have several groups only for zones. All count toward `min`, and only the first against `max`. */
  groupsOf(cluster: Cluster): string[];
}

export interface Spread {
  clusters: Bounds;
  dimensions: Dimension[];
  /** The index of the region dimension, if it has a maximum. As in Karmada, as few regions as possible are then used. */
  minimized?: number;
}

/** As in Karmada, zero means unset. */
function boundsOf({ minGroups, maxGroups }: SpreadConstraint): Bounds {
  return { min: minGroups || 1, max: maxGroups || Infinity };
}

function dimensionOf(constraint: SpreadConstraint): Dimension | undefined {
  const { spreadByField: field, spreadByLabel: label } = constraint;
  if (label) {
    return {
      ...boundsOf(constraint),
      name: `label ${label}`,
      amount: (groups) => `${count(groups, 'value')} of the label ${label}`,
      groupsOf: (cluster) => labelValues(cluster, label),
    };
  }
  if (!field || field === 'cluster') return undefined;
  return {
    ...boundsOf(constraint),
    name: field,
    amount: (groups) => count(groups, field),
    groupsOf: (cluster) => fieldValues(cluster, field),
  };
}

export function spreadOf({ spreadConstraints }: PlacementRules): Spread | undefined {
  if (!spreadConstraints?.length) return undefined;
  const ofClusters = spreadConstraints.filter((constraint) => !dimensionOf(constraint)).map(boundsOf);
  const dimensions = spreadConstraints.flatMap((constraint) => dimensionOf(constraint) ?? []);
  const region = dimensions.findIndex(({ name, max }) => name === 'region' && max < Infinity);
  return {
    clusters: {
      min: Math.max(1, ...ofClusters.map(({ min }) => min)),
      max: Math.min(...ofClusters.map(({ max }) => max)),
    },
    dimensions,
    minimized: region < 0 ? undefined : region,
  };
}

/** As in Karmada, static weights ignore spread constraints, unless `weightPreference` is given and lists no weights. */
export function weightsOverruleSpread(rules: PlacementRules): boolean {
  const preference = rules.replicaScheduling?.weightPreference;
  return strategyOf(rules) === 'StaticWeight' && (!preference || Boolean(preference.staticWeightList?.length));
}

function describeBounds({ min, max }: Bounds, amount: (groups: number) => string): string {
  if (max === Infinity) return `at least ${amount(min)}`;
  return min === max ? amount(max) : `${min} to ${amount(max)}`;
}

/** `2 to 3 clusters, 2 regions` */
export function describeSpread({ clusters, dimensions }: Spread): string {
  return [
    describeBounds(clusters, (amount) => count(amount, 'cluster')),
    ...dimensions.map((dimension) => describeBounds(dimension, (groups) => dimension.amount(groups))),
  ].join(', ');
}
