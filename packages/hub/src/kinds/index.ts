import { isEvent, kindKey, type GroupKind } from '@flotilla/core';
import { application } from './application/descriptor.ts';
import { applyPolicy, clusterApplyPolicy } from './apply-policy/descriptor.ts';
import { clusterResourceBinding, resourceBinding } from './binding/descriptor.ts';
import { cluster } from './cluster/descriptor.ts';
import type { KindDescriptor } from './descriptor.ts';
import { event } from './event/descriptor.ts';
import { healthRule } from './health-rule/descriptor.ts';
import { clusterOverridePolicy, overridePolicy } from './override-policy/descriptor.ts';
import { clusterPropagationPolicy, propagationPolicy } from './propagation-policy/descriptor.ts';
import { clusterRolloutPolicy, rolloutPolicy } from './rollout-policy/descriptor.ts';
import { work } from './work/descriptor.ts';

/** The hub's own kinds, in the order of discovery. Objects of every other kind are templates. */
export const ownKinds: readonly KindDescriptor[] = [
  propagationPolicy,
  clusterPropagationPolicy,
  overridePolicy,
  clusterOverridePolicy,
  applyPolicy,
  clusterApplyPolicy,
  rolloutPolicy,
  clusterRolloutPolicy,
  healthRule,
  application,
  cluster,
  resourceBinding,
  clusterResourceBinding,
  work,
  event,
];

const byKind = new Map(ownKinds.map((descriptor) => [kindKey(descriptor.names), descriptor]));

/** undefined for the kind of a template. */
export function descriptorOf(kind: GroupKind): KindDescriptor | undefined {
  return byKind.get(kindKey(kind));
}

/** Events of `events.k8s.io` are not served, and are refused like those of the core group. */
export function isReadOnly(kind: GroupKind): boolean {
  return isEvent(kind) || descriptorOf(kind)?.rights.write === 'nobody';
}
