import { Fault, kinds, pathOf, type Json, type KindInfo } from '@flotilla/core';
import { isMissingRight, unlessForbidden, type Requester } from '../member/connection.ts';
import { listItems } from '../member/member.ts';
import { annotationOf, nameOf, namespaceOf } from '../member/metadata.ts';
import { accountName, hubKeyAnnotation, lease, joinObjectOf, roleBinding, type JoinObject } from './account.ts';
import { tokenLabel } from './tokens.ts';

export interface FoundObject extends JoinObject {
  name: string;
  namespace: string;
  /** The account or a binding of it, the Secret of a token, or a pull agent's claim. */
  role: 'account' | 'token' | 'claim';
  /** The key ID of the hub that created the object, if a hub did. */
  keyId: string | undefined;
}

interface Search {
  connection: Requester;
  hubName: string;
  /** The namespaces to search if the caller may not list a kind across the cluster. */
  namespaces?: string[];
}

/** Finds every object that a hub of this name may have created by joining, in push or pull mode, in any namespace. */
export async function findJoinObjects(search: Search): Promise<FoundObject[]> {
  const found = await Promise.all([
    ...[kinds.serviceAccount, kinds.clusterRoleBinding, roleBinding].map((kind) => find(search, kind, 'account')),
    find(search, kinds.secret, 'token'),
    findClaims(search),
  ]);
  return found.flat();
}

export function findClaims(search: Search): Promise<FoundObject[]> {
  return find(search, lease, 'claim');
}

/** Two hubs of one name would each take the other's objects for their own. */
export function otherHubFault(hubName: string, { description }: JoinObject, takeOverAdvice: string): Fault {
  return new Fault(
    'Conflict',
    `Another hub named ${hubName} has joined this cluster: ${description} was made with another key. ` +
      `Give this hub its own --name, or ${takeOverAdvice}.`,
  );
}

export const keyIdOf = (object: Json | undefined) => annotationOf(object, hubKeyAnnotation);

async function find({ connection, hubName, namespaces }: Search, kind: KindInfo, role: FoundObject['role']) {
  const name = accountName(hubName);
  const query: Record<string, string> =
    role === 'token' ? { labelSelector: `${tokenLabel}=${hubName}` } : { fieldSelector: `metadata.name=${name}` };
  const list = async (namespace?: string) => {
    const items: Json[] = [];
    for await (const item of listItems(connection, { path: pathOf(kind, { namespace }), query })) items.push(item);
    return items;
  };
  const readIn = (namespace: string) =>
    role === 'token' ? list(namespace) : connection.get(pathOf(kind, { namespace, name }));

  const items = await list().catch(async (error: unknown) => {
    if (!namespaces || !isMissingRight(error)) throw error;
    const places = kind.namespaced ? namespaces : [''];
    const found = await Promise.all(places.map((namespace) => readIn(namespace).catch(unlessForbidden)));
    return found.flatMap((some) => some ?? []);
  });
  return items.map((item): FoundObject => {
    const place = { name: nameOf(item), namespace: namespaceOf(item) };
    return { ...joinObjectOf(kind, place), ...place, role, keyId: keyIdOf(item) };
  });
}
