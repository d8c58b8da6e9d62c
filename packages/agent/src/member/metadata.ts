/** Reads and sets the standard fields of a member's objects. The name, namespace, UID and version are '' if absent. */
import { groupKindOf, mapAt, stringAt } from '@flotilla/core';
import type { GroupKind, Json, JsonObject, Labels, ObjectRef } from '@flotilla/core';

export const nameOf = (object: Json | undefined) => stringAt(object, 'metadata', 'name') ?? '';
export const namespaceOf = (object: Json | undefined) => stringAt(object, 'metadata', 'namespace') ?? '';
export const uidOf = (object: Json | undefined) => stringAt(object, 'metadata', 'uid') ?? '';
export const versionOf = (object: Json | undefined) => stringAt(object, 'metadata', 'resourceVersion') ?? '';
export const labelOf = (object: Json | undefined, key: string) => stringAt(object, 'metadata', 'labels', key);
export const annotationOf = (object: Json | undefined, key: string) => stringAt(object, 'metadata', 'annotations', key);
export const isTerminating = (object: Json) => stringAt(object, 'metadata', 'deletionTimestamp') !== undefined;

export function labelsOf(object: Json): Labels {
  const labels = Object.entries(mapAt(object, 'metadata', 'labels'));
  return Object.fromEntries(labels.map(([key, value]) => [key, stringAt(value) ?? '']));
}

/** The group and kind of an object, or of an owner reference. */
export function kindOf(object: Json): GroupKind {
  return groupKindOf({ apiVersion: stringAt(object, 'apiVersion') ?? '', kind: stringAt(object, 'kind') ?? '' });
}

export function refTo({ group, kind }: GroupKind, object: Json): ObjectRef {
  return { group, kind, namespace: namespaceOf(object), name: nameOf(object) };
}

export function withMetadata(object: JsonObject, metadata: JsonObject): JsonObject {
  return { ...object, metadata: { ...mapAt(object, 'metadata'), ...metadata } };
}
