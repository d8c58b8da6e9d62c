import { describeRef, type ObjectRef } from '@flotilla/core';
import type { Outcome } from '@flotilla/store';
import type { Member } from './member.ts';

/** A failure if the object lies outside the namespaces that its cluster was joined with. Otherwise undefined. */
export function outsideNamespaces({ namespaces }: Pick<Member, 'namespaces'>, ref: ObjectRef): Outcome | undefined {
  if (!namespaces || namespaces.includes(ref.namespace)) return undefined;
  const where = ref.namespace === '' ? 'is cluster-scoped' : `is in the namespace ${ref.namespace}`;
  const message = `${describeRef(ref)} ${where}, and the cluster was joined with --namespace ${namespaces.join(', ')} only`;
  return { state: 'Failed', reason: 'OutsideNamespaces', message };
}
