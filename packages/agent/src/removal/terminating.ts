import { describeRef, isKind, kinds, listAt, someOf, stringAt } from '@flotilla/core';
import type { JsonObject, ObjectRef } from '@flotilla/core';
import { unlessStatus } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { isTerminating } from '../member/metadata.ts';
import { everythingIn, mostNamed } from './contents.ts';

/** A cluster's namespace controller waits 5 s before it begins to empty a namespace. */
const controllerStartMs = 10_000;

function finalizersOf(object: JsonObject, part: 'metadata' | 'spec' = 'metadata'): string[] {
  return listAt(object, part, 'finalizers').filter((name) => typeof name === 'string');
}

/** The first few objects in a Namespace or of a CRD that block its deletion, and the first few others. */
async function remainingIn(member: Member, ref: ObjectRef, live: JsonObject) {
  const remaining: Record<'blocking' | 'others', string[]> = { blocking: [], others: [] };
  for await (const content of everythingIn(member, ref, live)) {
    const finalizers = finalizersOf(content.object);
    const name = describeRef(content.ref);
    if (finalizers.length > 0) remaining.blocking.push(`${name} with the finalizer ${finalizers.join(' and ')}`);
    else if (isTerminating(content.object)) remaining.blocking.push(name);
    else if (remaining.others.length < mostNamed) remaining.others.push(name);
    if (remaining.blocking.length === mostNamed) break;
  }
  return remaining;
}

async function blockersOfNamespace(member: Member, ref: ObjectRef, live: JsonObject): Promise<string[]> {
  const own = [...finalizersOf(live), ...finalizersOf(live, 'spec').filter((name) => name !== 'kubernetes')];
  const { blocking, others } = await remainingIn(member, ref, live);
  if (own.length + blocking.length > 0) return [...own, ...blocking];
  const conditions = listAt(live, 'status', 'conditions');
  const failing = conditions.filter((condition) => stringAt(condition, 'status') === 'True');
  if (failing.length > 0)
    return failing.map((one) => `the end of ${stringAt(one, 'type')} (${stringAt(one, 'message')})`);
  // A cluster with no namespace controller, such as a bare API server, never finishes the deletion.
  const age = Date.now() - Date.parse(stringAt(live, 'metadata', 'deletionTimestamp') ?? '');
  return conditions.length > 0 || age < controllerStartMs ? others : [];
}

async function blockersOfCrd(member: Member, ref: ObjectRef, live: JsonObject): Promise<string[]> {
  // The cluster stops serving the kind just before its definition goes.
  return (await remainingIn(member, ref, live).catch(unlessStatus(404)))?.blocking ?? [];
}

/** What a terminating object waits for. Undefined for a Namespace that nothing blocks: it counts as removed. */
export async function describeWait(member: Member, ref: ObjectRef, live: JsonObject): Promise<string | undefined> {
  const isNamespace = isKind(ref, kinds.namespace);
  const blockers = isNamespace
    ? await blockersOfNamespace(member, ref, live)
    : [...finalizersOf(live), ...(isKind(ref, kinds.crd) ? await blockersOfCrd(member, ref, live) : [])];
  if (blockers.length > 0) return `The cluster is deleting it, and waits for ${someOf(blockers, 2 * mostNamed)}`;
  return isNamespace ? undefined : 'The cluster is deleting it';
}
