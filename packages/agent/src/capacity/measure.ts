import {
  amountsLeft,
  compareText,
  grouped,
  nodeMatches,
  sumOfAmounts,
  timesThatFit,
  writeAmounts,
} from '@flotilla/core';
import type { Amounts, Capacity, CapacitySummary, PodRequirements, NodePool } from '@flotilla/core';
import type { NodeFacts, PodFacts } from './facts.ts';

type UsableNode = NodeFacts & { free: Amounts };

/** Sums up a member's free capacity. The result does not depend on the order of the nodes and pods. */
export function measure(nodes: readonly NodeFacts[], pods: readonly PodFacts[]): Capacity {
  const podsOn = grouped(pods, ({ nodeName }) => nodeName);
  const usable = nodes
    .filter(({ isReady }) => isReady !== false)
    .map((node) => ({ ...node, free: amountsLeft(node.allocatable, requested(podsOn.get(node.name) ?? [])) }))
    .sort((a, b) => compareText(a.name, b.name));

  const pendingRequirements = pods
    .flatMap((pod) => pod.pendingRequirements ?? [])
    .sort((a, b) => compareText(a.id, b.id));
  for (const alike of grouped(pendingRequirements, ({ id }) => id).values()) reserve(usable, alike[0], alike.length);

  return { pools: pooled(usable.filter(({ free }) => free.has('pods'))), summary: summarize(nodes, pods) };
}

const requested = (pods: readonly PodFacts[]) => sumOfAmounts(pods.map(({ requests }) => requests));

/** Pending pods are scheduled before any new pod, so they take the capacity of the first nodes that they fit. */
function reserve(nodes: readonly UsableNode[], requirements: PodRequirements, pods: number): void {
  let left = pods;
  for (const node of nodes) {
    if (left === 0) return;
    const fitting = timesThatFit(requirements.requests, (resource) => node.free.get(resource));
    if (fitting === 0 || !nodeMatches({ ...node, label: (key) => node.labels.get(key) }, requirements)) continue;
    const taken = Math.min(left, fitting);
    node.free = amountsLeft(node.free, requirements.requests, taken);
    left -= taken;
  }
}

function pooled(nodes: readonly UsableNode[]): NodePool[] {
  const allLabels = nodes.flatMap(({ labels }) => [...labels]);
  const nodesByLabel = grouped(allLabels, (label) => label.join('='));
  const labelsOf = ({ labels }: UsableNode, areShared: boolean) =>
    Object.fromEntries([...labels].filter((label) => (nodesByLabel.get(label.join('='))?.length !== 1) === areShared));

  const pools = grouped(nodes, (node) => JSON.stringify([labelsOf(node, true), node.taints]));
  return [...pools.values()].map((alike) => {
    const resources = [...new Set(alike.flatMap(({ free }) => [...free.keys()]))];
    return {
      labels: labelsOf(alike[0], true),
      taints: alike[0].taints,
      resources,
      nodes: alike.map((node) => ({
        name: node.name,
        labels: labelsOf(node, false),
        free: resources.map((resource) => node.free.get(resource) ?? 0),
      })),
    };
  });
}

function summarize(nodes: readonly NodeFacts[], pods: readonly PodFacts[]): CapacitySummary {
  return {
    nodeSummary: { totalNum: nodes.length, readyNum: nodes.filter(({ isReady }) => isReady).length },
    resourceSummary: {
      allocatable: writeAmounts(sumOfAmounts(nodes.map(({ allocatable }) => allocatable))),
      allocated: writeAmounts(requested(pods.filter(({ nodeName }) => nodeName))),
      allocating: writeAmounts(requested(pods.filter(({ nodeName }) => !nodeName))),
    },
  };
}
