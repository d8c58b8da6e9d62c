import { isKind, kinds, refOfKey, helmReleaseAnnotations, stringAt, type Json, type ObjectKey } from '@flotilla/core';
import type { Reader, Work } from '@flotilla/store';

/** The applications that have a template or, once it is deleted, that had it. */
export function applicationsOf(reader: Reader, key: ObjectKey): string[] {
  const template = reader.get('objects', key);
  if (template) return template.applications;
  const tombstones = reader.find('works', 'template', key).flatMap(({ tombstone }) => tombstone ?? []);
  const remains = [...reader.find('deletions', 'template', key), ...tombstones];
  return [...new Set(remains.flatMap(({ applications }) => applications))];
}

function helmReleaseOf(manifest: Json | undefined): string | undefined {
  const [namespace, name] = [helmReleaseAnnotations.namespace, helmReleaseAnnotations.name].map((annotation) =>
    stringAt(manifest, 'metadata', 'annotations', annotation),
  );
  return name && `${namespace}/${name}`;
}

/** A template on one cluster. It has no revision until it is released there. */
export type CopyRef = Pick<Work, 'template'> & Partial<Pick<Work, 'manifestId'>>;

/** Names what a template is shipped with: its applications, or else its Helm release. None for one that stands alone. */
export function bundlesOf(reader: Reader, { template, manifestId = '' }: CopyRef): string[] {
  const applications = applicationsOf(reader, template);
  if (applications.length > 0) return applications.map((name) => `application ${name}`);
  const release = helmReleaseOf(reader.get('objects', template)?.body ?? reader.get('manifests', manifestId)?.manifest);
  return release ? [`release ${release}`] : [];
}

/** Two templates can be parts of one change if they have a group in common. Those in no bundle go by namespace. */
export function groupsOf(reader: Reader, copy: CopyRef): string[] {
  const bundles = bundlesOf(reader, copy);
  const ref = refOfKey(copy.template);
  return bundles.length > 0 ? bundles : [`namespace ${isKind(ref, kinds.namespace) ? ref.name : ref.namespace}`];
}

/** What one policy places moves together, also across namespaces. */
export function policiesOf(reader: Reader, { template }: CopyRef): string[] {
  return reader.get('bindings', template)?.placements.map(({ policy }) => `policy ${policy}`) ?? [];
}
