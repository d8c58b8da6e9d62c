import { applicationKind } from '../kinds/well-known.ts';
import { groupKindOf, isKind, keyOf, type ObjectKey } from '../objects/identity.ts';
import type { Resource } from '../objects/resource.ts';

export const isApplication = (object: Resource) => isKind(groupKindOf(object), applicationKind);

export function applicationKey(name: string): ObjectKey {
  return keyOf({ ...applicationKind, namespace: '', name });
}
