import { stringAt, type JsonObject } from '../json/value.ts';
import type { Labels } from '../objects/resource.ts';
import { timesThatFit } from './amounts.ts';
import { podRequirementsOf, nodeMatches, type PodRequirements } from './pod-requirements.ts';

/** A taint that keeps pods away: NoSchedule or NoExecute. */
export interface NodeTaint {
  key: string;
  value?: string;
  effect: string;
}

/** Nodes with the same labels, taints and resource names. These are stored once, since a cluster may have thousands of nodes. */
export interface NodePool {
  labels: Labels;
  taints: NodeTaint[];
  resources: string[];
  nodes: {
    name: string;
    /** The labels that no other node has, such as the host name. */
    labels?: Labels;
    /** The free amount of each of the pool's `resources`, in the units of `Amounts`. */
    free: number[];
  }[];
}

/** A cluster's totals, as its Cluster object shows them. */
export type CapacitySummary = {
  nodeSummary: { totalNum: number; readyNum: number };
  /** `allocated` is what scheduled pods request, and `allocating` is what pods that wait for a node request. */
  resourceSummary: Record<'allocatable' | 'allocated' | 'allocating', Record<string, string>>;
};

/** A cluster's free capacity for more pods. */
export interface Capacity {
  /** The nodes that could take a pod. */
  pools: NodePool[];
  summary?: CapacitySummary;
  /** Why the capacity is unknown. There are then no pools, and no summary. */
  problem?: string;
}

const anyPod: JsonObject = {};
const requirementsByPodSpec = new WeakMap<JsonObject, PodRequirements>();
const replicasByPools = new WeakMap<NodePool[], Map<string, number>>();

/**
 * How many more such pods fit, counted node by node. Without a pod spec, counts free pod slots. Unknown capacity gives 0.
 * Results are cached by identity, so neither argument may be mutated afterwards.
 */
export function maxAvailableReplicas(capacity: Capacity | undefined, podSpec: JsonObject | undefined = anyPod): number {
  if (!capacity) return 0;
  const { pools } = capacity;
  const requirements = memoized(requirementsByPodSpec, podSpec, () => podRequirementsOf(podSpec));
  const known = memoized(replicasByPools, pools, () => new Map<string, number>());
  return memoized(known, requirements.id, () =>
    pools.reduce((sum, pool) => sum + replicasInPool(pool, requirements), 0),
  );
}

function replicasInPool({ labels: shared, taints, resources, nodes }: NodePool, requirements: PodRequirements): number {
  return nodes.reduce((sum, { name, labels, free }) => {
    const label = (key: string) => stringAt(labels, key) ?? stringAt(shared, key);
    if (!nodeMatches({ name, taints, label }, requirements)) return sum;
    return sum + timesThatFit(requirements.requests, (resource) => free[resources.indexOf(resource)]);
  }, 0);
}

function memoized<K, V>(cache: { get(key: K): V | undefined; set(key: K, value: V): void }, key: K, make: () => V): V {
  const known = cache.get(key);
  if (known !== undefined) return known;
  const made = make();
  cache.set(key, made);
  return made;
}
