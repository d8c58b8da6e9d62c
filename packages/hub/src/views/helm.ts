import type { View } from '@flotilla/apiserver';
import { isHelmManaged, isKind, listAt, mapAt, numberAt, progressing, stringAt } from '@flotilla/core';
import type { GroupKind, Health, Resource } from '@flotilla/core';
import { policiesSelecting } from '@flotilla/scheduler';
import type { Binding, Reader, Stored, StoredObject } from '@flotilla/store';
import { objectsOfKind } from '../kinds/stored.ts';
import { kstatusConditionTypes } from '../status/template-status.ts';
import { placementMessage } from '../status/work-state.ts';

/* What `helm --wait` looks for in the objects of a release, and would not find on a hub. */

/** Why an object that a policy selects is on no cluster yet. With no status at all, Helm 4 would take it for ready. */
export function awaitedPlacement(reader: Reader, template: StoredObject, binding?: Binding): Health | undefined {
  if (!isHelmManaged(template.body)) return undefined;
  if (binding) return binding.state === 'NoCluster' ? progressing(placementMessage(binding) ?? '') : undefined;
  return policiesSelecting(reader, template).length > 0 ? progressing('It is being scheduled') : undefined;
}

const deployments = { group: 'apps', kind: 'Deployment' };
const replicaSets = { group: 'apps', kind: 'ReplicaSet' };

/** Its pods are ready once the Deployment is healthy on every cluster. */
function replicaSetOf(deployment: Resource, name: string): Resource {
  const { namespace, uid, resourceVersion, creationTimestamp, generation } = deployment.metadata;
  const { replicas, selector, template } = mapAt(deployment, 'spec');
  const types = listAt(deployment, 'status', 'conditions').map((condition) => stringAt(condition, 'type'));
  const isReady =
    numberAt(deployment, 'status', 'observedGeneration') === generation &&
    !kstatusConditionTypes.some((one) => types.includes(one));
  const labels = Object.entries(mapAt(template, 'metadata', 'labels')).filter(
    (label): label is [string, string] => typeof label[1] === 'string',
  );
  const owner = {
    apiVersion: 'apps/v1',
    kind: deployments.kind,
    name: deployment.metadata.name,
    uid,
    controller: true,
  };
  return {
    apiVersion: 'apps/v1',
    kind: replicaSets.kind,
    metadata: {
      name,
      namespace,
      resourceVersion,
      creationTimestamp,
      generation,
      labels: Object.fromEntries(labels),
      ownerReferences: [owner],
    },
    spec: { replicas, selector, template },
    status: { observedGeneration: generation, replicas, readyReplicas: isReady ? replicas : 0 },
  };
}

/** Helm 3 reads a Deployment's readiness off its ReplicaSet, which it finds by labels. These stand in for the members'. */
export function replicaSetStandIns(
  reader: Reader,
  kind: GroupKind,
  viewOf: (object: Stored<'objects'>) => View,
): View[] {
  if (!isKind(kind, replicaSets)) return [];
  const released = objectsOfKind(reader, deployments).filter(({ body }) => isHelmManaged(body));
  return released.map(viewOf).map((view) => {
    const name = `${view.name}-all-clusters`;
    return { ...view, kind, name, render: () => replicaSetOf(view.render(), name) };
  });
}
