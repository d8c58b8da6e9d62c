import { describeRef, type ObjectRef } from '@flotilla/core';
import type { Outcome } from '@flotilla/store';
import type { Member } from './member.ts';

/** The failure of a Work that lies outside the namespaces with which its cluster joined. */
export function outsideNamespaces({ namespaces }: Pick<Member, 'namespaces'>, ref: ObjectRef): Outcome | undefined {
  if (!namespaces || namespaces.includes(ref.namespace)) return undefined;
  const where = ref.namespace === '' ? 'is cluster-scoped' : `is in the namespace ${ref.namespace}`;
  const message = `${describeRef(ref)} ${where}, and the cluster was joined with --namespace ${namespaces.join(', ')} only`;
  return { state: 'Failed', reason: 'OutsideNamespaces', message };
}
