import { kinds, pathOf, stringAt } from '@flotilla/core';
import type { Credentials, Requester } from './connection.ts';

/** How an agent gets to a member. */
export interface ConnectionSettings {
  credentials: Credentials;
  /** For a pull agent: the cluster that it enrolled, and so the only one that it may write to. */
  clusterUid?: string;
}

/** The UID of kube-system, which tells one cluster from another. */
export async function readClusterUid(connection: Requester): Promise<string | undefined> {
  const path = pathOf(kinds.namespace, { name: 'kube-system' });
  return stringAt(await connection.send({ method: 'GET', path, timeoutMs: 5000, urgent: true }), 'metadata', 'uid');
}
