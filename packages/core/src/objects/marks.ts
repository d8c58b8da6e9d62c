import { stringAt, type Json } from '../json/value.ts';
import { isKeptByHelm, resourcePolicyAnnotation } from './helm.ts';

/** Labels on a member's objects. They are labels because a changed annotation bumps a Deployment's generation. */
export const memberLabels = {
  hub: 'flotilla.dev/hub',
  workId: 'flotilla.dev/work-id',
  templateUid: 'flotilla.dev/template-uid',
  attempt: 'flotilla.dev/attempt',
} as const;

/** Names the object that the labels were written for, so that a copy under another name is not taken for it. */
export const markedObjectAnnotation = 'flotilla.dev/object';

export const protectAnnotation = 'flotilla.dev/protect';
export const applicationLabel = 'flotilla.dev/application';
export const permanentIdLabel = 'work.karmada.io/permanent-id';

/** Why a protected object stays. */
export const protection = `it is protected by ${protectAnnotation} or ${resourcePolicyAnnotation}`;

export function isProtected(object: Json): boolean {
  return stringAt(object, 'metadata', 'annotations', protectAnnotation) === 'true' || isKeptByHelm(object);
}

export function workNamespace(cluster: string): string {
  return `karmada-es-${cluster}`;
}
