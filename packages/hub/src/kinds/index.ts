import { isEvent, kindKey, type GroupKind } from '@flotilla/core';
import type { KindDescriptor } from './descriptor.ts';
import * as descriptors from './descriptors.ts';

export const ownKinds: readonly KindDescriptor[] = Object.values(descriptors);

const byKind = new Map(ownKinds.map((descriptor) => [kindKey(descriptor.names), descriptor]));

/** undefined for the kind of a template. */
export function descriptorOf(kind: GroupKind): KindDescriptor | undefined {
  return byKind.get(kindKey(kind));
}

/** Events of `events.k8s.io` are not served, and are refused like those of the core group. */
export function isReadOnly(kind: GroupKind): boolean {
  return isEvent(kind) || descriptorOf(kind)?.rights.write === 'nobody';
}
