import { stringAt, type Json } from '../json/value.ts';
import type { Resource } from './resource.ts';

export const resourcePolicyAnnotation = 'helm.sh/resource-policy';

/** By these, Helm marks an object as part of a release. */
export const helmReleaseAnnotations = {
  name: 'meta.helm.sh/release-name',
  namespace: 'meta.helm.sh/release-namespace',
};

/** What a read shows as the `clusterIP` of a Service of a Helm release, since Helm 3 waits until there is one. */
export const clusterIpPlaceholder = 'per-cluster';

const annotation = (object: Json, name: string) => stringAt(object, 'metadata', 'annotations', name);

/** Where Helm keeps one revision of a release, with all its values. */
export function isHelmReleaseRecord({ apiVersion, kind, metadata, type }: Resource): boolean {
  if (apiVersion !== 'v1' || (kind !== 'Secret' && kind !== 'ConfigMap')) return false;
  return type === 'helm.sh/release.v1' || metadata.name.startsWith('sh.helm.release.v1.');
}

/** Whether Helm itself wrote it, as part of a release. The output of `helm template` has no such mark. */
export function isHelmManaged(object: Json): boolean {
  return annotation(object, helmReleaseAnnotations.name) !== undefined;
}

/** The events on which Helm would create the object. None if it is no hook. */
export function hookEventsOf(object: Json): string[] {
  const events = annotation(object, 'helm.sh/hook')?.toLowerCase().split(',') ?? [];
  return events.map((event) => event.trim()).filter(Boolean);
}
