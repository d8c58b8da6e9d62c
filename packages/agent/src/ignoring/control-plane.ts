import {
  covers,
  fieldOwners,
  groupKindOf,
  isEmpty,
  isKind,
  kinds,
  listAt,
  pathOf,
  sameJson,
  stringAt,
} from '@flotilla/core';
import type { Difference, JsonObject, KeyedPath, ObjectRef } from '@flotilla/core';
import { unlessForbidden } from '../member/connection.ts';
import type { Member } from '../member/member.ts';

export const replicasPath = ['spec', 'replicas'];

const controlPlane = new Set([
  'kube-controller-manager',
  'kube-apiserver',
  'clusterrole-aggregation-controller',
  'cloud-controller-manager',
]);

/** What charts write where an injector is to put a certificate: nothing, or an encoded newline. */
const bundlePlaceholders = ['', 'Cg=='];

function isSetByControlPlane(live: JsonObject, path: KeyedPath): boolean {
  return fieldOwners(live).some((owner) => controlPlane.has(owner.manager) && covers(owner, path));
}

/** Asked only when replicas are about to be changed, so the answer is never stale. */
async function isAutoscaled({ connection }: Member, ref: ObjectRef, live: JsonObject): Promise<boolean> {
  const path = pathOf(kinds.autoscaler, { namespace: ref.namespace });
  const autoscalers = await connection
    .get(path)
    .then((list) => listAt(list, 'items'))
    .catch(unlessForbidden);
  // An account that may not list them goes by who set the replicas last.
  if (!autoscalers) return isSetByControlPlane(live, replicasPath);
  return autoscalers.some((autoscaler) => {
    const [apiVersion, kind = '', name] = ['apiVersion', 'kind', 'name'].map((field) =>
      stringAt(autoscaler, 'spec', 'scaleTargetRef', field),
    );
    return name === ref.name && (apiVersion ? isKind(groupKindOf({ apiVersion, kind }), ref) : kind === ref.kind);
  });
}

function isFilledIn({ path, wanted }: Difference, ref: ObjectRef, live: JsonObject): boolean {
  if (ref.kind === 'ClusterRole' && live.aggregationRule && path[0] === 'rules') return true;
  if (path.at(-1) === 'caBundle' && bundlePlaceholders.some((placeholder) => placeholder === wanted)) return true;
  const isBlank = isEmpty(wanted) || wanted === '';
  return isBlank && isSetByControlPlane(live, path);
}

/** Those of the differences that are the member's own to make, with no policy saying so. */
export async function pathsOfControlPlane(
  member: Member,
  ref: ObjectRef,
  live: JsonObject,
  differences: readonly Difference[],
): Promise<KeyedPath[]> {
  const filledIn = differences.filter((difference) => isFilledIn(difference, ref, live)).map(({ path }) => path);
  const changesReplicas = ref.namespace !== '' && differences.some(({ path }) => sameJson(path, replicasPath));
  return changesReplicas && (await isAutoscaled(member, ref, live)) ? [...filledIn, replicasPath] : filledIn;
}
