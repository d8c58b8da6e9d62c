import { fieldOwners, numberAt, owns, scaleAt, splitApiVersion } from '@flotilla/core';
import type { KeyedPath, KindInfo, Resource } from '@flotilla/core';
import { fieldManager } from '../member/ownership.ts';
import type { Versions } from './additions.ts';
import type { Autoscaler } from './autoscalers.ts';

const usualReplicasPath = ['spec', 'replicas'];

/** An object's replica count, in its template and on the member. */
export interface Replicas {
  path: string[];
  /** The kind is known to have a scale subresource. */
  isScalable: boolean;
  /** Undefined if the template sets no count. */
  wanted: number | undefined;
  /** The template's count has changed since it was last applied. */
  isChanged: boolean;
  actual: number | undefined;
  /** Flotilla owns the field on the member. */
  isOwned: boolean;
  /** The member's count is a zero that the template asked for, and that nobody has scaled since. */
  isOwnZero: boolean;
}

export function replicasOf({ kind, manifest, last, live }: Versions & { kind: KindInfo }): Replicas {
  const scale = scaleAt(kind, splitApiVersion(manifest.apiVersion).version);
  const path = scale ? ['spec', ...scale.path] : usualReplicasPath;
  const [wanted, before, actual] = [manifest, last, live].map((version) => numberAt(version, ...path));
  const isOwned =
    actual !== undefined && fieldOwners(live).some((owner) => owner.manager === fieldManager && owns(owner, path));
  return {
    path,
    isScalable: scale !== undefined,
    wanted,
    isChanged: last !== undefined && wanted !== before,
    actual,
    isOwned,
    isOwnZero: isOwned && before === 0 && actual === 0,
  };
}

/**
 * Whether the member's count stays because the template sets none. Dropping `replicas` hands a workload to an
 * autoscaler, which may arrive later, so it must not scale anything. The exception is a zero that the template set.
 */
export function keepsUnsetReplicas({ isScalable, wanted, isChanged, isOwned, isOwnZero }: Replicas): boolean {
  if (wanted !== undefined || isOwnZero) return false;
  // Once kept, the count must be sent in every later apply, or the member would reset it.
  return isChanged ? isScalable : isOwned;
}

/** Whether the member's count stays although the template has another, because the autoscaler manages the count. */
export function keepsAutoscaledReplicas(replicas: Replicas, { handlesZero }: Autoscaler): boolean {
  const { wanted, isChanged, actual, isOwnZero } = replicas;
  if (actual === undefined) return false;
  if (actual === 0) return handlesZero && !isOwnZero;
  // A template that changes to zero turns a plain autoscaler off, as `kubectl scale` would.
  return handlesZero || wanted !== 0 || !isChanged;
}

const retainReplicas = 'resourcetemplate.karmada.io/retain-replicas';

/** The replica count, if the template asks to leave it to the member once the object exists. */
export function pathsRetainedBy({ metadata: { labels, annotations } }: Resource): KeyedPath[] {
  return (labels?.[retainReplicas] ?? annotations?.[retainReplicas]) === 'true' ? [usualReplicasPath] : [];
}
