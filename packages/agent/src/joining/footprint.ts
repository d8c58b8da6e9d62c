import { kinds, listAt, pathOf, stringAt, type KindInfo } from '@flotilla/core';
import type { Requester } from '../member/connection.ts';
import { listPages } from '../member/member.ts';
import { accountName, hubKeyAnnotation, partOf, roleBinding, type Part } from './account.ts';
import { tokenLabel } from './tokens.ts';

export interface Trace extends Part {
  name: string;
  namespace: string;
  isToken: boolean;
  /** Of the hub that made it, if one did. */
  keyId: string | undefined;
}

/** All on a cluster that has the names of a join by a hub of this name, in whichever namespaces. */
export async function footprintOf(connection: Requester, hubName: string): Promise<Trace[]> {
  const find = async (kind: KindInfo, query: Record<string, string>) => {
    const traces: Trace[] = [];
    for await (const page of listPages(connection, { path: pathOf(kind), query })) {
      for (const item of listAt(page, 'items')) {
        const [name = '', namespace = ''] = ['name', 'namespace'].map((field) => stringAt(item, 'metadata', field));
        const keyId = stringAt(item, 'metadata', 'annotations', hubKeyAnnotation);
        traces.push({ ...partOf(kind, { namespace, name }), name, namespace, isToken: kind === kinds.secret, keyId });
      }
    }
    return traces;
  };
  const named = { fieldSelector: `metadata.name=${accountName(hubName)}` };
  const found = await Promise.all([
    ...[kinds.serviceAccount, kinds.clusterRoleBinding, roleBinding].map((kind) => find(kind, named)),
    find(kinds.secret, { labelSelector: `${tokenLabel}=${hubName}` }),
  ]);
  return found.flat();
}
