import { describeRef, isKind, kinds, listAt, someOf, stringAt } from '@flotilla/core';
import type { JsonObject, ObjectRef } from '@flotilla/core';
import { hasStatus } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { isTerminating } from '../member/ownership.ts';
import { everythingIn, mostNamed } from './contents.ts';

/** A cluster's namespace controller waits 5 s before it begins to empty a namespace. */
const controllerStartMs = 10_000;

function finalizersOf(object: JsonObject, part: 'metadata' | 'spec' = 'metadata'): string[] {
  return listAt(object, part, 'finalizers').filter((name) => typeof name === 'string');
}

/** The first few objects in a Namespace or of a CRD that cannot go at once, and the first few that can. */
async function remainsOf(member: Member, ref: ObjectRef, live: JsonObject) {
  const remains: Record<'lingering' | 'others', string[]> = { lingering: [], others: [] };
  for await (const content of everythingIn(member, ref, live)) {
    const finalizers = finalizersOf(content.object);
    const name = describeRef(content.ref);
    if (finalizers.length > 0) remains.lingering.push(`${name} with the finalizer ${finalizers.join(' and ')}`);
    else if (isTerminating(content.object)) remains.lingering.push(name);
    else if (remains.others.length < mostNamed) remains.others.push(name);
    if (remains.lingering.length === mostNamed) break;
  }
  return remains;
}

async function holdersOfNamespace(member: Member, ref: ObjectRef, live: JsonObject): Promise<string[]> {
  const own = [...finalizersOf(live), ...finalizersOf(live, 'spec').filter((name) => name !== 'kubernetes')];
  const { lingering, others } = await remainsOf(member, ref, live);
  if (own.length + lingering.length > 0) return [...own, ...lingering];
  const conditions = listAt(live, 'status', 'conditions');
  const troubles = conditions.filter((condition) => stringAt(condition, 'status') === 'True');
  if (troubles.length > 0)
    return troubles.map((one) => `the end of ${stringAt(one, 'type')} (${stringAt(one, 'message')})`);
  // A cluster with no namespace controller, such as a bare API server, never takes the last step.
  const age = Date.now() - Date.parse(stringAt(live, 'metadata', 'deletionTimestamp') ?? '');
  return conditions.length > 0 || age < controllerStartMs ? others : [];
}

async function holdersOfDefinition(member: Member, ref: ObjectRef, live: JsonObject): Promise<string[]> {
  try {
    return (await remainsOf(member, ref, live)).lingering;
  } catch (error) {
    // The cluster stops serving the kind just before its definition goes.
    if (hasStatus(error, 404)) return [];
    throw error;
  }
}

/** What a terminating object waits for, for people. Nothing for a Namespace that nothing holds: it counts as removed. */
export async function describeWait(member: Member, ref: ObjectRef, live: JsonObject): Promise<string | undefined> {
  const isNamespace = isKind(ref, kinds.namespace);
  const holders = isNamespace
    ? await holdersOfNamespace(member, ref, live)
    : [...finalizersOf(live), ...(isKind(ref, kinds.crd) ? await holdersOfDefinition(member, ref, live) : [])];
  if (holders.length > 0) return `The cluster is deleting it, and waits for ${someOf(holders, 2 * mostNamed)}`;
  return isNamespace ? undefined : 'The cluster is deleting it';
}
