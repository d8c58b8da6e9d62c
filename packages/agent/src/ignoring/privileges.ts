import type { GroupKind, KeyedPath } from '@flotilla/core';

const privilegedFields = new Set<KeyedPath[number]>(['command', 'args', 'securityContext']);

/** Whether adding to this field can grant access or change what runs. Such an addition is drift, whoever made it. */
export function grantsPrivileges({ group, kind }: GroupKind, path: KeyedPath): boolean {
  if (path[0] === 'metadata') return false;
  if (group === 'rbac.authorization.k8s.io' || /(Network|Authorization)Policy$/.test(kind)) return true;
  return path.some((step) => privilegedFields.has(step));
}
