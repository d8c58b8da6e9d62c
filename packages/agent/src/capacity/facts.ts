import { findCondition, listAt, mapAt, podRequirementsOf, readAmounts, requestsOf, stringAt } from '@flotilla/core';
import type { Amounts, PodRequirements, Json, NodeTaint } from '@flotilla/core';
import { labelsOf, nameOf } from '../member/metadata.ts';

export interface NodeFacts {
  name: string;
  labels: ReadonlyMap<string, string>;
  taints: NodeTaint[];
  /** Undefined if the node has no Ready condition. */
  isReady: boolean | undefined;
  allocatable: Amounts;
}

export interface PodFacts {
  requests: Amounts;
  nodeName?: string;
  /** Set on a pod that kube-scheduler has yet to try. */
  pendingRequirements?: PodRequirements;
}

const unschedulable = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

/** These taints lag behind the Ready condition, and on a cluster without controllers they are never removed. */
const readinessTaints = ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'];

export function nodeFacts(node: Json): NodeFacts {
  const ready = findCondition(node, 'Ready').status;
  const taints = listAt(node, 'spec', 'taints')
    .map((taint) => ({
      key: stringAt(taint, 'key') ?? '',
      value: stringAt(taint, 'value'),
      effect: stringAt(taint, 'effect') ?? '',
    }))
    .filter(({ key, effect }) => effect !== 'PreferNoSchedule' && !(ready === 'True' && readinessTaints.includes(key)));
  return {
    name: nameOf(node),
    labels: new Map(Object.entries(labelsOf(node))),
    taints: mapAt(node, 'spec').unschedulable === true ? [...taints, unschedulable] : taints,
    isReady: ready === undefined ? undefined : ready === 'True',
    allocatable: readAmounts(mapAt(node, 'status', 'allocatable')),
  };
}

export function podFacts(pod: Json): PodFacts {
  const spec = mapAt(pod, 'spec');
  const nodeName = stringAt(spec, 'nodeName');
  // The condition is False on a pod that is gated, or that kube-scheduler has found no node for.
  if (nodeName || findCondition(pod, 'PodScheduled').status === 'False')
    return { requests: requestsOf(spec), nodeName };
  const pendingRequirements = podRequirementsOf(spec);
  return { requests: pendingRequirements.requests, pendingRequirements };
}
