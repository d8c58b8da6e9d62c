import { describeRef, isEvent, isKind, kindDefinedBy, kindKey, kinds, listAt, pathOf } from '@flotilla/core';
import type { JsonObject, KindInfo, ObjectRef } from '@flotilla/core';
import { MemberError, type Requester } from '../member/connection.ts';
import type { ServedKinds } from '../member/discovery.ts';
import { asMetadata, listItems, type Member } from '../member/member.ts';
import { isTerminating, kindOf, refTo } from '../member/metadata.ts';
import { isNamespaceDefault } from './namespace-defaults.ts';

/** How many blocking objects a message names. */
export const mostNamed = 5;

/** The kinds that count as a namespace's contents: all namespaced kinds but Events. */
export function contentKinds(served: ServedKinds): KindInfo[] {
  return served.all.filter((kind) => kind.namespaced && !isEvent(kind));
}

function listMetadata(connection: Requester, kind: KindInfo, namespace?: string): AsyncGenerator<JsonObject> {
  return listItems(connection, { path: pathOf(kind, { namespace }), accept: asMetadata });
}

/** Whether all the object's owners are in its namespace. Then either they are listed too, or it will be deleted. */
function hasLocalOwners(object: JsonObject, served: ServedKinds): boolean {
  const owners = listAt(object, 'metadata', 'ownerReferences');
  return owners.length > 0 && owners.every((owner) => served.find(kindOf(owner))?.namespaced);
}

export interface Content {
  ref: ObjectRef;
  /** Only the metadata. */
  object: JsonObject;
  /** The cluster puts this object into every namespace, or deletes it along with an owner in the namespace. */
  isIncidental?: boolean;
}

async function* namespaceContents({ connection, discovery }: Member, namespace: string): AsyncGenerator<Content> {
  const served = await discovery.complete();
  for (const kind of contentKinds(served)) {
    for await (const object of listMetadata(connection, kind, namespace)) {
      const ref = refTo(kind, object);
      yield { ref, object, isIncidental: isNamespaceDefault(ref, object) || hasLocalOwners(object, served) };
    }
  }
  if (served.whyUnchecked) throw served.whyUnchecked;
  if (served.unavailableGroups.length > 0) {
    throw new MemberError(
      `Cannot tell what the namespace holds while ${served.unavailableGroups.join(', ')} is unavailable`,
      503,
    );
  }
}

async function* crdContents({ connection }: Member, crd: JsonObject): AsyncGenerator<Content> {
  const kind = kindDefinedBy(crd);
  if (!kind) return;
  if (kind.versions.length === 0)
    throw new MemberError('Cannot tell what the definition holds while it serves no version', 503);
  for await (const object of listMetadata(connection, kind)) yield { ref: refTo(kind, object), object };
}

/** Every object in a Namespace, or of a CRD. Throws if the list may be incomplete. */
export function everythingIn(member: Member, ref: ObjectRef, live: JsonObject): AsyncGenerator<Content> {
  return isKind(ref, kinds.namespace) ? namespaceContents(member, ref.name) : crdContents(member, live);
}

/** The name of a Namespace's or CRD's lock in `DeletionLocks`. Undefined for any other kind. */
export function deletionLockOf(ref: ObjectRef, live: JsonObject): string | undefined {
  const defined = isKind(ref, kinds.crd) ? kindDefinedBy(live) : undefined;
  return isKind(ref, kinds.namespace) ? ref.name : defined && kindKey(defined);
}

/** The first few objects that would be deleted along with a Namespace or CRD. Throws if the list may be incomplete. */
export async function contentsOf(member: Member, ref: ObjectRef, live: JsonObject): Promise<string[]> {
  const named: string[] = [];
  for await (const content of everythingIn(member, ref, live)) {
    if (content.isIncidental || isTerminating(content.object)) continue;
    if (named.push(describeRef(content.ref)) === mostNamed) break;
  }
  return named;
}
