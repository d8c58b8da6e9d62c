import { describeRef, joinApiVersion, pathOf, type KindInfo, type ObjectRef } from '@flotilla/core';
import type { Outcome } from '@flotilla/store';
import type { Discovery } from './discovery.ts';
import type { Member } from './member.ts';

/** An object's REST path on a member, or the outcome that says why it has none. */
export type Target = { path: string; kind: KindInfo } | { outcome: Outcome; mayExist: boolean };

export const kindNotServed = 'KindNotServed';

/** @param version Absent for a removal, which can use any served version. */
export async function locate(discovery: Discovery, ref: ObjectRef, version?: string): Promise<Target> {
  const fits = (kind?: KindInfo) =>
    kind?.namespaced === (ref.namespace !== '') && (!version || kind.versions.includes(version));
  let served = await discovery.known();
  if (!fits(served.find(ref))) served = await (version ? discovery.fresh() : discovery.complete([ref.group]));
  const kind = served.find(ref);
  if (kind && fits(kind)) return { kind, path: pathOf(kind, { ...ref, version }) };

  if (served.unavailableGroups.includes(ref.group)) {
    const message = `The API group ${ref.group} is unavailable on the cluster; check its APIService`;
    return { mayExist: true, outcome: { state: 'Retrying', reason: 'GroupUnavailable', message } };
  }
  if (!kind) {
    const message = `The cluster does not serve ${ref.kind} in ${joinApiVersion(ref.group, version ?? '')}; propagate or install its CustomResourceDefinition`;
    return { mayExist: false, outcome: { state: 'Waiting', reason: kindNotServed, message } };
  }
  if (kind.namespaced !== (ref.namespace !== '')) {
    const scope = kind.namespaced ? 'namespaced' : 'cluster-scoped';
    const message = `${ref.kind} is ${scope} on the cluster, unlike this template; delete the template and apply it again`;
    return { mayExist: false, outcome: { state: 'Failed', reason: 'WrongScope', message } };
  }
  const message = `The cluster serves ${ref.kind} as ${kind.versions.join(', ')}, not as ${version}`;
  return { mayExist: true, outcome: { state: 'Failed', reason: kindNotServed, message } };
}

/** A failure if the object lies outside the namespaces that its cluster was joined with. Otherwise undefined. */
export function outsideNamespaces({ namespaces }: Pick<Member, 'namespaces'>, ref: ObjectRef): Outcome | undefined {
  if (!namespaces || namespaces.includes(ref.namespace)) return undefined;
  const where = ref.namespace === '' ? 'is cluster-scoped' : `is in the namespace ${ref.namespace}`;
  const message = `${describeRef(ref)} ${where}, and the cluster was joined with --namespace ${namespaces.join(', ')} only`;
  return { state: 'Failed', reason: 'OutsideNamespaces', message };
}
