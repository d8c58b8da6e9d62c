import { fieldOwners, isClusterController, isProtected, memberLabels } from '@flotilla/core';
import type { JsonObject, ObjectRef } from '@flotilla/core';
import { annotationOf, labelOf } from '../member/metadata.ts';

/** What Kubernetes puts into every namespace. */
const fromKubernetes = new Set(['ServiceAccount/default', 'ConfigMap/kube-root-ca.crt']);

/** What Istio and OpenShift put into every namespace. */
const fromPlatforms = new Set([
  'ConfigMap/istio-ca-root-cert',
  'ConfigMap/istio-ca-crl',
  'ConfigMap/openshift-service-ca.crt',
  'RoleBinding/system:deployers',
  'RoleBinding/system:image-builders',
  'RoleBinding/system:image-pullers',
]);

/** Labels and annotations that a controller puts on the copies that it hands out. */
const copyMarks = [
  'istio.io/config',
  'trust.cert-manager.io/bundle',
  'reflector.v1.k8s.emberstack.com/auto-reflects',
  'openshift.io/internal-registry-auth-token.service-account',
  'openshift.io/token-secret.name',
];

/** The only kinds that can be namespace defaults. Other kinds, such as a PersistentVolumeClaim, may hold data. */
const defaultKinds = new Set(['ConfigMap', 'Secret', 'ServiceAccount', 'RoleBinding']);

/** Whether a controller maintains the object in namespaces without an owner reference. Reads only metadata. */
export function isNamespaceDefault({ group, kind, name }: ObjectRef, object: JsonObject): boolean {
  if (!defaultKinds.has(kind) || (group !== '' && group !== 'rbac.authorization.k8s.io')) return false;
  if (fromKubernetes.has(`${kind}/${name}`)) return true;
  if (labelOf(object, memberLabels.hub) !== undefined || isProtected(object)) return false;
  const has = (key: string) => (labelOf(object, key) ?? annotationOf(object, key)) !== undefined;
  const writers = fieldOwners(object);
  return (
    fromPlatforms.has(`${kind}/${name}`) ||
    copyMarks.some(has) ||
    (writers.length > 0 && writers.every(({ manager }) => isClusterController(manager)))
  );
}
