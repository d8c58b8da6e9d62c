import {
  applicationOfVariant,
  helmReleaseAnnotations,
  isKind,
  kinds,
  refOfKey,
  stringAt,
  type ObjectKey,
} from '@flotilla/core';
import { isOfVariant, type Reader, type Work } from '@flotilla/store';

export function worksByCluster(reader: Reader, template: ObjectKey): Map<string, Work> {
  return new Map(reader.find('works', 'template', template).map((work) => [work.cluster, work]));
}

/** The applications that contain a template or, once it is deleted, that contained it. */
export function applicationsOf(reader: Reader, key: ObjectKey): string[] {
  const template = reader.get('objects', key);
  if (template) return template.applications;
  const tombstones = reader.find('works', 'template', key).flatMap(({ tombstone }) => tombstone ?? []);
  const remains = [...reader.find('deletions', 'template', key), ...tombstones];
  return [...new Set(remains.flatMap(({ applications }) => applications))];
}

/** A template on one cluster. It has no manifest until it is released there. */
export type CopyRef = Pick<Work, 'template'> & Partial<Pick<Work, 'manifestId' | 'variants'>>;

/** The applications whose variants the copy has or, if it has none, those of its template. */
export function applicationsOfCopy(reader: Reader, { template, variants = [] }: CopyRef): string[] {
  const own = variants.filter(Boolean).map(applicationOfVariant);
  return own.length > 0 ? [...new Set(own)] : applicationsOf(reader, template);
}

function helmReleaseOf(reader: Reader, { template, manifestId = '' }: CopyRef): string | undefined {
  const manifest = reader.get('objects', template)?.body ?? reader.get('manifests', manifestId)?.manifest;
  const [namespace, name] = [helmReleaseAnnotations.namespace, helmReleaseAnnotations.name].map((annotation) =>
    stringAt(manifest, 'metadata', 'annotations', annotation),
  );
  return name && `${namespace}/${name}`;
}

export interface Bundle {
  kind: 'application' | 'release' | 'policy';
  name: string;
}

/** A template's applications. If it has none, its Helm release or its claiming policy, as `otherwise` says. */
export function bundlesOf(reader: Reader, copy: CopyRef, otherwise: 'release' | 'policy'): Bundle[] {
  const applications = applicationsOfCopy(reader, copy);
  if (applications.length > 0) return applications.map((name) => ({ kind: 'application', name }));
  const name = otherwise === 'release' ? helmReleaseOf(reader, copy) : reader.get('bindings', copy.template)?.policy;
  return name ? [{ kind: otherwise, name }] : [];
}

/** Two templates can be part of one change if they share a group. A template in no bundle is grouped by namespace. */
export function groupsOf(reader: Reader, copy: CopyRef): string[] {
  const bundles = bundlesOf(reader, copy, 'release').map(({ kind, name }) => `${kind} ${name}`);
  const ref = refOfKey(copy.template);
  return bundles.length > 0 ? bundles : [`namespace ${isKind(ref, kinds.namespace) ? ref.name : ref.namespace}`];
}

/** The templates of one policy move together, even across namespaces, so each policy is a group too. */
export function policiesOf(reader: Reader, copy: CopyRef): string[] {
  const placements = reader.get('bindings', copy.template)?.placements ?? [];
  return placements.flatMap(({ policy, variant }) => (isOfVariant(copy, variant) ? `policy ${policy}` : []));
}
