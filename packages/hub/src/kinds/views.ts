import { timestamp, type FieldPath, type GroupKind, type Json, type JsonObject, type Resource } from '@flotilla/core';
import type { Change, Reader } from '@flotilla/store';

/** An object as the API shows it. It is cheap to make, and renders later as things were when it was made. */
export interface View {
  kind: GroupKind;
  namespace: string;
  name: string;
  /** The namespace of the template that it tells of, where that may not be its own. */
  about?: string;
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
  /** For a source that can list one namespace cheaply: all that it has. */
  namespaces?(reader: Reader): string[];
  /** @param reader The state after the commit. */
  changes(reader: Reader, commit: readonly Change[]): ViewChange[];
}

/** An object's status, and the version of the latest row that it rests on. */
export interface Shown {
  status: JsonObject | undefined;
  version: number;
}

/** A value that a read shows where the template has none. */
export interface Default {
  /** Of the map that holds the field. */
  parent: FieldPath;
  field: string;
  value: Json;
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
