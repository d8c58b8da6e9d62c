import { confirmMarkOf, describeRef, isBuiltInGroup, isDataBearing } from '@flotilla/core';
import { kinds, listAt, pathOf, refusalReasons, stringAt } from '@flotilla/core';
import type { JsonObject, KindInfo, ObjectRef } from '@flotilla/core';
import type { Answer, Outcome, Question } from '@flotilla/store';
import { isMissingRight, unlessForbidden, type Requester } from '../member/connection.ts';
import { asMetadata, listItems, type Member } from '../member/member.ts';
import { isTerminating, kindOf, namespaceOf, refTo, uidOf } from '../member/metadata.ts';
import type { Content } from './contents.ts';

/** By an owner's UID: a description of the data that garbage collection would delete along with that owner. */
type DataByOwner = Map<string, string>;

/** Lists only metadata, except for StatefulSets, whose spec says whether they bear data. */
async function dataBearingOf(connection: Requester, kind: KindInfo, namespace: string): Promise<Content[]> {
  const accept = kind === kinds.statefulSet ? undefined : asMetadata;
  const found: Content[] = [];
  for await (const object of listItems(connection, { path: pathOf(kind, { namespace }), accept }))
    if (isDataBearing(kind, object) && !isTerminating(object)) found.push({ ref: refTo(kind, object), object });
  return found;
}

/**
 * Finds the data-bearing objects of a namespace, and follows their owners upwards. An object that has several owners
 * counts for each, since one change can remove them all.
 * @param namespace Empty for the whole cluster, since a cluster-scoped object can own anything.
 */
async function readDataByOwner({ connection, discovery }: Member, namespace: string): Promise<DataByOwner> {
  const clusterScoped = namespace ? [] : [kinds.volume, kinds.namespace, kinds.crd];
  const listed = [kinds.volumeClaim, kinds.statefulSet, ...clusterScoped];
  const found = (await Promise.all(listed.map((kind) => dataBearingOf(connection, kind, namespace)))).flat();
  const served = await discovery.known();
  const data: DataByOwner = new Map(found.map(({ object }) => [uidOf(object), 'its volume claims']));

  const visitOwners = async (object: JsonObject, description: string): Promise<void> => {
    for (const owner of listAt(object, 'metadata', 'ownerReferences')) {
      const field = (name: string) => stringAt(owner, name) ?? '';
      // A claim that a pod owns is an ephemeral volume, or is being scaled away.
      if (data.has(field('uid')) || (field('kind') === 'Pod' && field('apiVersion') === 'v1')) continue;
      data.set(field('uid'), description);
      const kind = served.find(kindOf(owner));
      if (!kind || (namespace && !kind.namespaced)) continue;
      const path = pathOf(kind, { namespace: namespaceOf(object), name: field('name') });
      const parent = await connection.get(path).catch(unlessForbidden);
      if (parent) await visitOwners(parent, description);
    }
  };
  for (const { ref, object } of found)
    await visitOwners(
      object,
      ref.kind === kinds.statefulSet.kind ? `the volume claims of ${describeRef(ref)}` : describeRef(ref),
    );
  return data;
}

const pendingReads = new WeakMap<Requester, Map<string, Promise<DataByOwner>>>();

/** Concurrent removals share one read. */
function dataByOwnerIn(member: Member, namespace: string): Promise<DataByOwner> {
  const pending = pendingReads.get(member.connection) ?? new Map<string, Promise<DataByOwner>>();
  const reading = pending.get(namespace) ?? readDataByOwner(member, namespace).finally(() => pending.delete(namespace));
  pendingReads.set(member.connection, pending.set(namespace, reading));
  return reading;
}

/** Describes the data that would be deleted along with this object, if any. Throws if the member does not answer. */
export async function dataDeletedWith(member: Member, ref: ObjectRef, uid: string): Promise<string | undefined> {
  const isCustom = !isBuiltInGroup(ref.group);
  // A ClusterRole or the like is not worth listing a whole cluster for.
  if (ref.namespace === '' && !isCustom) return undefined;
  try {
    return (await dataByOwnerIn(member, ref.namespace)).get(uid);
  } catch (error) {
    if (!isMissingRight(error)) throw error;
    const mayOwnClaims = isCustom || ref.kind === kinds.statefulSet.kind;
    return mayOwnClaims ? 'any volume claims that it owns, which the hub has no right to look for' : undefined;
  }
}

/** Refuses an unconfirmed removal if the live object owns data, or has a mark that asks for a confirmation. */
export async function refusalToRemove(member: Member, ref: ObjectRef, live: JsonObject): Promise<Outcome | undefined> {
  const refusal = (reason: string, message: string): Outcome => ({ state: 'Waiting', reason, message });
  const data = await dataDeletedWith(member, ref, uidOf(live));
  if (data) return refusal(refusalReasons.data, `${describeRef(ref)} would take along ${data}`);
  const mark = confirmMarkOf(live);
  return mark ? refusal(refusalReasons.mark, `${describeRef(ref)} has ${mark}`) : undefined;
}

export async function findDataBearing(
  member: Member,
  { objects }: Question<'dataBearing'>,
): Promise<Answer<'dataBearing'>> {
  const data = await Promise.all(objects.map(({ ref, uid }) => dataDeletedWith(member, ref, uid)));
  return { uids: objects.flatMap(({ uid }, index) => (data[index] ? uid : [])) };
}
