import {
  builtInKinds,
  groupKindOf,
  hubKinds,
  isKind,
  type KindInfo,
  type JsonObject,
  type Resource,
} from '@flotilla/core';

const deployment = { apiVersion: 'apps/v1', kind: 'Deployment' };
const configMap = { apiVersion: 'v1', kind: 'ConfigMap' };

export function kindOf(object: Pick<Resource, 'apiVersion' | 'kind'>): KindInfo {
  const kind = [...builtInKinds, ...Object.values(hubKinds)].find((known) => isKind(known, groupKindOf(object)));
  if (!kind) throw new Error(`${object.kind} is not a known kind`);
  return kind;
}

export const configMapKind = kindOf(configMap);
export const workloadKinds = [kindOf(deployment), configMapKind];

/** `pairs` Deployments, each with a ConfigMap of 1 KiB. */
export function workload(namespace: string, pairs: number, replicas = 2): Resource[] {
  return Array.from({ length: pairs }, (_, index) => `app-${index}`).flatMap((name): Resource[] => {
    const metadata = { name, namespace };
    const labels = { app: name };
    const container = {
      name: 'app',
      image: 'nginx:1.27',
      envFrom: [{ configMapRef: { name } }],
      resources: { requests: { cpu: '10m' } },
    };
    const template = { metadata: { labels }, spec: { containers: [container] } };
    return [
      { ...deployment, metadata, spec: { replicas, selector: { matchLabels: labels }, template } },
      { ...configMap, metadata, data: { settings: 'x'.repeat(1024) } },
    ];
  });
}

/** Sends a namespace's workload to every cluster. */
export function policyFor(namespace: string, placement?: JsonObject): Resource {
  return {
    apiVersion: 'policy.karmada.io/v1alpha1',
    kind: 'PropagationPolicy',
    metadata: { name: 'everywhere', namespace },
    spec: { resourceSelectors: [deployment, configMap], placement },
  };
}
