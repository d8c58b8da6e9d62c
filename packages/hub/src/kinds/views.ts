import type { View, ViewChange } from '@flotilla/apiserver';
import { timestamp, type GroupKind, type JsonObject, type ObjectRef } from '@flotilla/core';
import type { Change, Reader } from '@flotilla/store';

/** Makes the objects of some kinds from the store's rows. */
export interface ViewSource {
  list(reader: Reader, kind: GroupKind, namespace: string | undefined): View[];
  /** The namespaces that have objects. Given if listing one namespace is cheap, so that a page does not cost a whole list. */
  namespaces?(reader: Reader): string[];
  /** What a commit means to watchers. `reader` has the state after the commit. */
  changes(reader: Reader, commit: readonly Change[]): ViewChange[];
}

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  since: number;
}

export function renderCondition({ since, ...condition }: Condition): JsonObject {
  return { ...condition, lastTransitionTime: timestamp(since) };
}

export function serverFields(row: { uid: string; version: number; generation: number; createdAt: number }) {
  const { uid, version, generation, createdAt } = row;
  return { uid, resourceVersion: String(version), generation, creationTimestamp: timestamp(createdAt) };
}

/** The label that a binding shares with its Works, and with no others. */
export function bindingLabel({ namespace }: ObjectRef, templateUid: string): Record<string, string> {
  return { [`${namespace ? '' : 'cluster'}resourcebinding.karmada.io/permanent-id`]: templateUid };
}
