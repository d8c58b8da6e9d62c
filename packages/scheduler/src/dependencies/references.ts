import { compareText, groupKindOf, isKind, keyOf, kinds, listAt, stringAt, valueAt } from '@flotilla/core';
import type { GroupKind, Json, ObjectKey, Resource } from '@flotilla/core';
import { podSpecOf } from '../workloads/pod-spec.ts';

const { configMap, secret, serviceAccount, volumeClaim } = kinds;

export const dependencyKinds = [configMap, secret, serviceAccount, volumeClaim];

const containers = ['initContainers', 'containers', 'ephemeralContainers'];
const pluginsWithSecrets = ['cephfs', 'cinder', 'flexVolume', 'iscsi', 'rbd', 'scaleIO', 'storageos'];

/** Where a pod spec names other objects. A `*` stands for each item of a list. */
const podReferences: [GroupKind, string[]][] = [
  [
    configMap,
    [
      ...containers.map((list) => `${list}.*.envFrom.*.configMapRef.name`),
      ...containers.map((list) => `${list}.*.env.*.valueFrom.configMapKeyRef.name`),
      'volumes.*.configMap.name',
      'volumes.*.projected.sources.*.configMap.name',
    ],
  ],
  [
    secret,
    [
      ...containers.map((list) => `${list}.*.envFrom.*.secretRef.name`),
      ...containers.map((list) => `${list}.*.env.*.valueFrom.secretKeyRef.name`),
      ...pluginsWithSecrets.map((plugin) => `volumes.*.${plugin}.secretRef.name`),
      'imagePullSecrets.*.name',
      'volumes.*.secret.secretName',
      'volumes.*.projected.sources.*.secret.name',
      'volumes.*.azureFile.secretName',
      'volumes.*.csi.nodePublishSecretRef.name',
    ],
  ],
  [volumeClaim, ['volumes.*.persistentVolumeClaim.claimName']],
];

function namesAt(root: Json | undefined, path: string): string[] {
  const dot = path.indexOf('.');
  if (dot < 0) return [stringAt(root, path) ?? ''].filter(Boolean);
  const [step, rest] = [path.slice(0, dot), path.slice(dot + 1)];
  if (step === '*') return listAt(root).flatMap((item) => namesAt(item, rest));
  const child = valueAt(root, step);
  return child === undefined ? [] : namesAt(child, rest);
}

function referencesIn(manifest: Resource): [GroupKind, string[]][] {
  if (isKind(groupKindOf(manifest), { group: 'networking.k8s.io', kind: 'Ingress' })) {
    return [[secret, namesAt(manifest, 'spec.tls.*.secretName')]];
  }
  const pod = podSpecOf(manifest);
  const account = stringAt(pod, 'serviceAccountName') || stringAt(pod, 'serviceAccount');
  // Each cluster creates its own default ServiceAccount, and a StatefulSet creates its own claims.
  const ownClaims = namesAt(manifest, 'spec.volumeClaimTemplates.*.metadata.name');
  const named = podReferences.map(([kind, paths]): [GroupKind, string[]] => [
    kind,
    paths.flatMap((path) => namesAt(pod, path)).filter((name) => kind !== volumeClaim || !ownClaims.includes(name)),
  ]);
  return [...named, [serviceAccount, account && account !== 'default' ? [account] : []]];
}

/** The objects that a manifest names, whether or not the hub has them. */
export function referencesOf(manifest: Resource): ObjectKey[] {
  const { namespace } = manifest.metadata;
  if (!namespace) return [];
  const keys = referencesIn(manifest).flatMap(([kind, names]) =>
    names.map((name) => keyOf({ ...kind, namespace, name })),
  );
  return [...new Set(keys)].sort(compareText);
}
