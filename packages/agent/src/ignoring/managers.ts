import { covers, fieldOwners, type JsonObject, type KeyedPath } from '@flotilla/core';
import { fieldManager } from '../member/ownership.ts';

/** Who set a field, judging by the name of its field manager. */
export type ManagerType = 'Platform' | 'Person' | 'Unknown';

/** Command lines, consoles and scripts. Deployment tools count as people too, even if named like a controller. */
const people =
  /^(kubectl|oc$|helm|k9s|curl|mozilla|node-fetch|headlamp|dashboard|rancher|googlecloudconsole|openapi-generator|terraform|hashicorp|pulumi|argocd|kustomize|flux|fleet)/i;

/** Distributions that run the whole control plane as one program, and the vendors' own components. */
const distributions = /^(kube-apiserver|k3s|k0s|rke2|kubelite|microshift|openshift|gke|eks|aks|keda)\b/i;

/** Kubebuilder calls every operator's program `manager`. */
const controllers = /controller|operator|reconciler|injector|enforcer|^manager$/i;

export function managerTypeOf(manager: string): ManagerType {
  if (people.test(manager)) return 'Person';
  return distributions.test(manager) || controllers.test(manager) ? 'Platform' : 'Unknown';
}

/** The type of this field's other managers. If there are several, the least trusted counts. Undefined if none. */
export function otherManagerTypeOf(live: JsonObject, path: KeyedPath): ManagerType | undefined {
  const writers = fieldOwners(live)
    .filter((owner) => owner.manager !== fieldManager && covers(owner, path))
    .map(({ manager }) => managerTypeOf(manager));
  return (['Person', 'Unknown', 'Platform'] as const).find((writer) => writers.includes(writer));
}
