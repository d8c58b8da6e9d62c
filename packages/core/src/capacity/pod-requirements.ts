import { stringifyJson } from '../json/text.ts';
import { listAt, mapAt, stringAt, valueAt, type Json, type JsonObject } from '../json/value.ts';
import { tolerates, type AnyToleration } from '../policies/taints.ts';
import type { Amounts } from './amounts.ts';
import type { NodeTaint } from './capacity.ts';
import { requestsOf } from './requests.ts';

/** The parts of a pod spec that decide which nodes it fits. */
export interface PodRequirements {
  /** Equal for pods with equal requirements. */
  id: string;
  requests: Amounts;
  nodeName?: string;
  nodeSelector: JsonObject;
  /** The terms of the required node affinity. At least one must match. */
  terms?: Json[];
  tolerations: AnyToleration[];
}

/** The parts of a node that a pod's requirements are matched against. */
export interface NodeTraits {
  name: string;
  taints: readonly NodeTaint[];
  label(key: string): string | undefined;
}

function readToleration(toleration: Json): AnyToleration {
  const [key, operator, value, effect] = ['key', 'operator', 'value', 'effect'].map((field) =>
    stringAt(toleration, field),
  );
  return { key, operator, value, effect };
}

export function podRequirementsOf(podSpec: JsonObject): PodRequirements {
  const required = valueAt(podSpec, 'affinity', 'nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution');
  const requests = requestsOf(podSpec);
  const constraints = {
    nodeName: stringAt(podSpec, 'nodeName') || undefined,
    nodeSelector: mapAt(podSpec, 'nodeSelector'),
    terms: required ? listAt(required, 'nodeSelectorTerms') : undefined,
    tolerations: listAt(podSpec, 'tolerations').map(readToleration),
  };
  return { id: stringifyJson([[...requests], constraints]), requests, ...constraints };
}

/** Whether the pod may run on this node, ignoring free resources. */
export function nodeMatches(
  node: NodeTraits,
  { nodeName, nodeSelector, terms, tolerations }: PodRequirements,
): boolean {
  // A pod that names its node bypasses kube-scheduler, and only kube-scheduler enforces NoSchedule.
  const taints = nodeName ? node.taints.filter(({ effect }) => effect === 'NoExecute') : node.taints;
  return (
    (nodeName ?? node.name) === node.name &&
    Object.entries(nodeSelector).every(([key, value]) => node.label(key) === value) &&
    (terms?.some((term) => meetsTerm(node, term)) ?? true) &&
    taints.every((taint) => tolerations.some((toleration) => tolerates(toleration, taint)))
  );
}

/** An empty term selects no node. */
function meetsTerm(node: NodeTraits, term: Json): boolean {
  const results = [
    ...listAt(term, 'matchExpressions').map((each) => meets(node.label(stringAt(each, 'key') ?? ''), each)),
    ...listAt(term, 'matchFields').map((each) => stringAt(each, 'key') === 'metadata.name' && meets(node.name, each)),
  ];
  return results.length > 0 && results.every(Boolean);
}

const integerOf = (text: Json | undefined) =>
  typeof text === 'string' && /^[+-]?\d+$/.test(text) ? Number(text) : NaN;

function meets(value: string | undefined, requirement: Json): boolean {
  const values = listAt(requirement, 'values');
  const operator = stringAt(requirement, 'operator');
  if (operator === 'Gt') return integerOf(value) > integerOf(values[0]);
  if (operator === 'Lt') return integerOf(value) < integerOf(values[0]);
  if (value === undefined) return operator === 'DoesNotExist' || operator === 'NotIn';
  return operator === 'Exists' || operator === (values.includes(value) ? 'In' : 'NotIn');
}
