import { stringAt, type Json } from '../json/value.ts';
import type { Resource } from './resource.ts';

export const resourcePolicyAnnotation = 'helm.sh/resource-policy';

/** The annotations by which Helm marks an object as part of a release. */
export const helmReleaseAnnotations = {
  name: 'meta.helm.sh/release-name',
  namespace: 'meta.helm.sh/release-namespace',
};

/** Shown as the `clusterIP` of a Helm release's Service, since Helm 3 waits until the Service has one. */
export const clusterIpPlaceholder = 'per-cluster';

/** Whether this is the Secret or ConfigMap in which Helm stores one revision of a release, with all its values. */
export function isHelmReleaseRecord({ apiVersion, kind, metadata, type }: Resource): boolean {
  if (apiVersion !== 'v1' || (kind !== 'Secret' && kind !== 'ConfigMap')) return false;
  return type === 'helm.sh/release.v1' || metadata.name.startsWith('sh.helm.release.v1.');
}

/** Whether Helm itself wrote the object, as part of a release. The output of `helm template` has no such mark. */
export function isHelmManaged(object: Json): boolean {
  return stringAt(object, 'metadata', 'annotations', helmReleaseAnnotations.name) !== undefined;
}
