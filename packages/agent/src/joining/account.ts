import { describeRef, kinds, pathOf, stringAt, type HubIdentity, type KindInfo, type Resource } from '@flotilla/core';
import type { MemberConnection } from '../member/connection.ts';

export const accountNamespace = 'kube-system';
export const grantedRole = 'cluster-admin';
export const hubKeyAnnotation = 'flotilla.dev/hub-key';

export function accountName(hubName: string): string {
  return `flotilla-${hubName}`;
}

export interface AccountPart {
  path: string;
  description: string;
}

/** All that a join puts on a member. The Secret is there only where the cluster issues no long-lived token on request. */
export function accountParts(hubName: string): Record<'secret' | 'account' | 'binding', AccountPart> {
  const name = accountName(hubName);
  const part = (kind: KindInfo) => ({
    path: pathOf(kind, { namespace: accountNamespace, name }),
    description: describeRef({ ...kind, namespace: kind.namespaced ? accountNamespace : '', name }),
  });
  return { secret: part(kinds.secret), account: part(kinds.serviceAccount), binding: part(kinds.clusterRoleBinding) };
}

/** They bear none of the marks of a propagated object, so no template can pass for their owner. */
export function accountManifests(hub: HubIdentity): Record<'secret' | 'account' | 'binding', Resource> {
  const name = accountName(hub.name);
  const annotations = { [hubKeyAnnotation]: hub.keyId };
  const metadata = { name, namespace: accountNamespace, annotations };
  const rbac = kinds.clusterRoleBinding.group;
  return {
    secret: {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, annotations: { ...annotations, 'kubernetes.io/service-account.name': name } },
      type: 'kubernetes.io/service-account-token',
    },
    account: { apiVersion: 'v1', kind: 'ServiceAccount', metadata, automountServiceAccountToken: false },
    binding: {
      apiVersion: `${rbac}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name, annotations },
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: grantedRole },
      subjects: [{ kind: 'ServiceAccount', name, namespace: accountNamespace }],
    },
  };
}

/** The cluster may give it a shorter life than was asked for. */
export async function requestToken(
  connection: MemberConnection,
  hubName: string,
  seconds: number,
): Promise<{ token: string; expiresAt: number }> {
  const answer = await connection.send({
    method: 'POST',
    path: `${accountParts(hubName).account.path}/token`,
    body: { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec: { expirationSeconds: seconds } },
    urgent: true,
  });
  return {
    token: stringAt(answer, 'status', 'token') ?? '',
    expiresAt: Date.parse(stringAt(answer, 'status', 'expirationTimestamp') ?? ''),
  };
}
