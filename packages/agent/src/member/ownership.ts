import { keyOf, markedObjectAnnotation, memberLabels, omit, refOf } from '@flotilla/core';
import type { JsonObject, Labels, ObjectRef, Resource } from '@flotilla/core';
import type { AppliedWork } from '@flotilla/store';
import { annotationOf, labelOf } from './metadata.ts';

export const fieldManager = 'flotilla';

const markLabels: string[] = Object.values(memberLabels);

function withMarks(manifest: Resource, labels: Labels, ref: ObjectRef): Resource {
  const annotations = { ...manifest.metadata.annotations, [markedObjectAnnotation]: keyOf(ref) };
  return { ...manifest, metadata: { ...manifest.metadata, labels, annotations } };
}

/** Adds the marks: the labels and the annotation that make an object this hub's. */
export function marked(manifest: Resource, hubName: string, labels: Labels = {}): Resource {
  return withMarks(manifest, { ...manifest.metadata.labels, [memberLabels.hub]: hubName, ...labels }, refOf(manifest));
}

/** The manifest as a Work writes it. */
export function markedFor(
  { workId, templateUid, manifest }: Pick<AppliedWork, 'workId' | 'templateUid' | 'manifest'>,
  hubName: string,
  labels: Labels = {},
): Resource {
  const ofWork = { [memberLabels.workId]: workId, [memberLabels.templateUid]: templateUid };
  return marked(manifest, hubName, { ...ofWork, ...labels });
}

/** `manifest` with the marks of `source` in place of its own. */
export function withMarksOf(source: Resource, manifest: Resource): Resource {
  const marks = Object.entries(source.metadata.labels ?? {}).filter(([label]) => markLabels.includes(label));
  const labels = { ...omit(manifest.metadata.labels ?? {}, markLabels), ...Object.fromEntries(marks) };
  return withMarks(manifest, labels, refOf(source));
}

/** The hub that owns a live object. Controllers and people copy labels, so the annotation must name this object. */
export function ownerOf(live: JsonObject, ref: ObjectRef): string | undefined {
  const writtenFor = annotationOf(live, markedObjectAnnotation);
  return writtenFor === keyOf(ref) ? labelOf(live, memberLabels.hub) : undefined;
}
