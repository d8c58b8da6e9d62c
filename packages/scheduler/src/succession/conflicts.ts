import { groupKindOf, isKind, listAt, numberAt, stringAt, type Json, type ObjectKey } from '@flotilla/core';
import type { Resource } from '@flotilla/core';
import type { Reader, Work } from '@flotilla/store';
import { podSpecOf } from '../workloads/pod-spec.ts';
import { groupsOf } from '../works/groups.ts';

/** One way in which a member reports that an object cannot exist or run beside another. */
interface ConflictRule {
  /** Matches the member's refusal, or the reason that a pod cannot be scheduled. */
  pattern: RegExp;
  isWith(old: Resource, successor: Resource, message: string): boolean;
}

const isSameKind = (a: Resource, b: Resource) => isKind(groupKindOf(a), groupKindOf(b));
const isSameNamespace = (a: Resource, b: Resource) => a.metadata.namespace === b.metadata.namespace;

function share<T>(valuesOf: (object: Resource) => (T | undefined)[], a: Resource, b: Resource): boolean {
  return valuesOf(a).some((value) => value !== undefined && valuesOf(b).includes(value));
}

/** The node ports and addresses that a Service pins. */
function pinnedBy({ spec }: Resource): (string | undefined)[] {
  const ports = [
    ...listAt(spec, 'ports').map((port) => numberAt(port, 'nodePort')),
    numberAt(spec, 'healthCheckNodePort'),
  ];
  const addresses = [stringAt(spec, 'clusterIP'), ...listAt(spec, 'clusterIPs').map((address) => stringAt(address))];
  return [...ports.map((port) => port?.toString()), ...addresses];
}

function hostPortsOf(workload: Resource): (number | undefined)[] {
  const pod = podSpecOf(workload);
  const ports = listAt(pod, 'containers').flatMap((container) => listAt(container, 'ports'));
  const onHost = (port: Json) => numberAt(port, pod?.hostNetwork === true ? 'containerPort' : 'hostPort') || undefined;
  return ports.map(onHost);
}

function claimsOf(workload: Resource): (string | undefined)[] {
  return listAt(podSpecOf(workload), 'volumes').map((volume) => stringAt(volume, 'persistentVolumeClaim', 'claimName'));
}

/** Splits a message into names, numbers and addresses, without the punctuation around them. */
function wordsOf(message: string): string[] {
  return message.toLowerCase().match(/[a-z\d]([\w./:-]*[a-z\d])?/g) ?? [];
}

/** Whether the message names the object, as in "already defined in ingress shop/web" or "PriorityClass low is". */
function names({ kind, metadata: { namespace, name } }: Resource, message: string): boolean {
  const words = wordsOf(message);
  return words.some(
    (word, index) => word === `${namespace}/${name}` || (word === name && words[index - 1] === kind.toLowerCase()),
  );
}

const conflictRules: ConflictRule[] = [
  {
    pattern: /is already allocated/,
    isWith: (old, successor, message) =>
      isSameKind(old, successor) &&
      share(
        (service) => pinnedBy(service).filter((value) => value && wordsOf(message).includes(value)),
        old,
        successor,
      ),
  },
  {
    // Only a quota on the count of such objects is sure to have room for the new object once the old one is gone.
    pattern: /exceeded quota: [^,]+, requested: [^\s,]+=1, used: [^\s,]+=([1-9]\d*), limited: [^\s,]+=\1$/,
    isWith: (old, successor, message) =>
      isSameKind(old, successor) &&
      isSameNamespace(old, successor) &&
      /requested: (count\/|configmaps=|secrets=|services=)/.test(message),
  },
  {
    pattern: /exceeded quota: /,
    isWith: (old, successor, message) =>
      old.kind === 'ResourceQuota' &&
      isSameNamespace(old, successor) &&
      message.includes(`exceeded quota: ${old.metadata.name},`),
  },
  {
    pattern: /\balready\b|\bconflict/i,
    isWith: (old, successor, message) =>
      isSameKind(old, successor) && names(old, message) && old.metadata.name !== successor.metadata.name,
  },
  {
    pattern: /load balancer has no address/,
    isWith: (old, successor) => share(({ spec }) => [stringAt(spec, 'loadBalancerIP') || undefined], old, successor),
  },
  { pattern: /didn't have free ports/, isWith: (old, successor) => share(hostPortsOf, old, successor) },
  {
    pattern: /ReadWriteOncePod/,
    isWith: (old, successor) => isSameNamespace(old, successor) && share(claimsOf, old, successor),
  },
];

export function isConflict(message: string): boolean {
  return conflictRules.some(({ pattern }) => pattern.test(message));
}

/** Whether the member's message about the successor says that this old object is in its way. */
export function isInTheWay(old: Resource, successor: Resource, message: string): boolean {
  return conflictRules.some((rule) => rule.pattern.test(message) && rule.isWith(old, successor, message));
}

/** Whether the Work's removal is wanted, and waits for the brake or for other writes. */
export function awaitsRemoval({ brake, removalOrder }: Work): boolean {
  return (brake ?? removalOrder) !== undefined;
}

/** The objects that the same change removes and that, by the member's message, block this Work. */
export function blockersOf(reader: Reader, work: Work, message: string): ObjectKey[] {
  const successor = isConflict(message) && reader.get('manifests', work.manifestId)?.manifest;
  if (!successor || work.tombstone) return [];
  const groups = groupsOf(reader, work);
  return reader.find('works', 'cluster', work.cluster).flatMap((other) => {
    const isLeaving = other.tombstone ? other.tombstone.keep === undefined : awaitsRemoval(other);
    const old = isLeaving && other.id !== work.id && reader.get('manifests', other.manifestId)?.manifest;
    const blocks = old && isInTheWay(old, successor, message);
    return blocks && groupsOf(reader, other).some((group) => groups.includes(group)) ? other.template : [];
  });
}
