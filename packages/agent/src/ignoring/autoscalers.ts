import { groupKindOf, isKind, kinds, listAt, numberAt, pathOf, stringAt } from '@flotilla/core';
import type { GroupKind, Json, JsonObject, KindInfo, ObjectRef } from '@flotilla/core';
import { unlessForbidden } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { labelOf } from '../member/metadata.ts';
import { otherManagerTypeOf } from './managers.ts';

export interface Autoscaler {
  /** The autoscaler scales to zero and back. A plain HorizontalPodAutoscaler is off while its target is at zero. */
  handlesZero: boolean;
}

const scaledObject = { group: 'keda.sh', kind: 'ScaledObject' };

export function isAutoscalerKind(kind: GroupKind): boolean {
  return isKind(kind, kinds.autoscaler) || isKind(kind, scaledObject);
}

/** @param kindByDefault The kind to assume if `scaleTargetRef` names none. */
function targets(autoscaler: Json, ref: ObjectRef, kindByDefault = ''): boolean {
  const [apiVersion, kind, name] = ['apiVersion', 'kind', 'name'].map((field) =>
    stringAt(autoscaler, 'spec', 'scaleTargetRef', field),
  );
  const target = { apiVersion: apiVersion ?? '', kind: kind || kindByDefault };
  return name === ref.name && (apiVersion ? isKind(groupKindOf(target), ref) : target.kind === ref.kind);
}

/** KEDA scales between zero and one itself, and makes a HorizontalPodAutoscaler for the rest. */
function handlesZero(autoscaler: Json): boolean {
  return (
    numberAt(autoscaler, 'spec', 'minReplicas') === 0 ||
    stringAt(autoscaler, 'metadata', 'name')?.startsWith('keda-hpa-') ||
    labelOf(autoscaler, 'scaledobject.keda.sh/name') !== undefined ||
    listAt(autoscaler, 'metadata', 'ownerReferences').some((owner) => stringAt(owner, 'kind') === scaledObject.kind)
  );
}

/** Undefined if the account may not list the kind. */
function list({ connection }: Member, kind: KindInfo, namespace: string): Promise<Json[] | undefined> {
  return connection
    .get(pathOf(kind, { namespace }))
    .then((answer) => listAt(answer, 'items'))
    .catch(unlessForbidden);
}

/** The autoscaler of an object, if any. Not cached: this is called only before the replica count is changed. */
export async function autoscalerOf(
  member: Member,
  ref: ObjectRef,
  live: JsonObject,
  replicasPath: string[],
): Promise<Autoscaler | undefined> {
  if (ref.namespace === '') return undefined;
  const horizontal = await list(member, kinds.autoscaler, ref.namespace);
  const own = horizontal?.filter((autoscaler) => targets(autoscaler, ref)) ?? [];
  const isAtZero = numberAt(live, ...replicasPath) === 0;
  const isSetByPlatform = otherManagerTypeOf(live, replicasPath) === 'Platform';
  // A plain HPA never scales to zero, so if a controller did, that controller manages zero.
  if (own.some((one) => handlesZero(one) || (isAtZero && isSetByPlatform))) return { handlesZero: true };

  // A ScaledObject that is new or paused has no HorizontalPodAutoscaler, and KEDA itself may be new.
  const { discovery } = member;
  const keda =
    (await discovery.known()).find(scaledObject) ??
    (isAtZero ? (await discovery.fresh()).find(scaledObject) : undefined);
  const scaledObjects = keda && (await list(member, keda, ref.namespace));
  if (scaledObjects?.some((one) => targets(one, ref, 'Deployment'))) return { handlesZero: true };
  if (horizontal) return own.length > 0 ? { handlesZero: false } : undefined;

  // An account that may not list autoscalers decides by who set the replicas last.
  return isSetByPlatform ? { handlesZero: true } : undefined;
}
