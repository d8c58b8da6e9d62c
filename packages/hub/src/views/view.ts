import { timestamp, type GroupKind, type JsonObject, type Resource } from '@flotilla/core';
import type { Change, Reader } from '@flotilla/store';

/** An object as the API shows it. It is cheap to make, and renders later as things were when it was made. */
export interface View {
  kind: GroupKind;
  namespace: string;
  name: string;
  version: number;
  render(): Resource;
}

export interface ViewChange {
  version: number;
  before?: View;
  after?: View;
}

/** How some of the API's kinds are made from the store's rows. */
export interface ViewSource {
  list(reader: Reader, kind: GroupKind, namespace: string | undefined): View[];
  /** @param reader The state after the commit. */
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
