import { keyOf, markedObjectAnnotation, memberLabels, omit, refOf, stringAt } from '@flotilla/core';
import type { JsonObject, Labels, ObjectRef, Resource } from '@flotilla/core';

export const fieldManager = 'flotilla';

const markLabels: string[] = Object.values(memberLabels);

/** The manifest with the marks that make its object this hub's. */
export function marked(manifest: Resource, hubName: string, labels: Labels = {}): Resource {
  const { metadata } = manifest;
  return {
    ...manifest,
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, [memberLabels.hub]: hubName, ...labels },
      annotations: { ...metadata.annotations, [markedObjectAnnotation]: keyOf(refOf(manifest)) },
    },
  };
}

/** The second manifest, with the marks of the first in place of any that it has. */
export function withMarksOf(source: Resource, manifest: Resource): Resource {
  const { labels = {} } = source.metadata;
  const marks = Object.entries(labels).filter(([label]) => markLabels.includes(label));
  const { metadata } = manifest;
  return {
    ...manifest,
    metadata: {
      ...metadata,
      labels: { ...omit(metadata.labels ?? {}, markLabels), ...Object.fromEntries(marks) },
      annotations: { ...metadata.annotations, [markedObjectAnnotation]: keyOf(refOf(source)) },
    },
  };
}

export function labelOf(object: JsonObject, label: string): string | undefined {
  return stringAt(object, 'metadata', 'labels', label);
}

/** The hub that owns a live object. Controllers and people copy labels, so marks count only where they were written. */
export function ownerOf(live: JsonObject, ref: ObjectRef): string | undefined {
  const writtenFor = stringAt(live, 'metadata', 'annotations', markedObjectAnnotation);
  return writtenFor === keyOf(ref) ? labelOf(live, memberLabels.hub) : undefined;
}

export function isTerminating(live: JsonObject): boolean {
  return stringAt(live, 'metadata', 'deletionTimestamp') !== undefined;
}
