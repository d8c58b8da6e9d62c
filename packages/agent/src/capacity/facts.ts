import { podRequirementsOf, listAt, mapAt, readAmounts, requestsOf, stringAt, valueAt } from '@flotilla/core';
import type { Amounts, PodRequirements, Json, NodeTaint } from '@flotilla/core';
import { findCondition, labelsOf, nameOf } from '../member/metadata.ts';

export interface NodeFacts {
  name: string;
  labels: ReadonlyMap<string, string>;
  taints: NodeTaint[];
  /** Nothing if the node has never said. */
  isReady: boolean | undefined;
  allocatable: Amounts;
}

/** Of a pod that has not finished. */
export interface PodFacts {
  requests: Amounts;
  nodeName?: string;
  /** On a pod that kube-scheduler is yet to find a node for. */
  pendingRequirements?: PodRequirements;
}

const unschedulable = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

/** These only trail the Ready condition, and on a cluster without controllers nothing takes them off. */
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
    taints: valueAt(node, 'spec', 'unschedulable') === true ? [...taints, unschedulable] : taints,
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
