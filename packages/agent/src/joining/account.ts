import {
  describeRef,
  kinds,
  pathOf,
  type HubIdentity,
  type KindInfo,
  type Resource,
  type MemberRights,
} from '@flotilla/core';
import { hasStatus, type MemberError } from '../member/connection.ts';

export const systemNamespace = 'kube-system';
/** Holds the hub's account, or a pull agent's Lease, on a cluster whose kube-system refuses writes. */
export const ownNamespace = 'flotilla-system';
export const grantedRole = 'cluster-admin';
export const hubKeyAnnotation = 'flotilla.dev/hub-key';

export const roleBinding: KindInfo = {
  ...kinds.clusterRoleBinding,
  kind: 'RoleBinding',
  plural: 'rolebindings',
  namespaced: true,
};

export const lease: KindInfo = { ...roleBinding, group: 'coordination.k8s.io', kind: 'Lease', plural: 'leases' };

export interface Account {
  namespace: string;
  name: string;
}

/** An object that a join puts on a member. */
export interface JoinObject {
  path: string;
  description: string;
}

export function joinObjectOf(kind: KindInfo, { namespace, name }: Account): JoinObject {
  return { path: pathOf(kind, { namespace, name }), description: describeRef({ ...kind, namespace, name }) };
}

export function accountName(hubName: string): string {
  return `flotilla-${hubName}`;
}

/**
 * A namespace-scoped account lives in the first of its namespaces. To rotate its token it must write Secrets in its own
 * namespace, and in kube-system that right would get it the token of any account there.
 */
export function accountOf(hubName: string, { account, namespaces, accountNamespace }: MemberRights): Account {
  return account ?? { namespace: namespaces?.[0] ?? accountNamespace ?? systemNamespace, name: accountName(hubName) };
}

/** The account, then its bindings. They have none of the marks of a propagated object, so no template can own them. */
export function accountObjects(hub: HubIdentity, rights: MemberRights): (JoinObject & { manifest: Resource })[] {
  const account = accountOf(hub.name, rights);
  const annotations = { [hubKeyAnnotation]: hub.keyId };
  const name = rights.account ? `${accountName(hub.name)}:${account.name}` : account.name;
  const binding = (kind: KindInfo, namespace?: string) => ({
    ...joinObjectOf(kind, { namespace: namespace ?? '', name }),
    manifest: {
      apiVersion: `${kind.group}/v1`,
      kind: kind.kind,
      metadata: { name, ...(namespace && { namespace }), annotations },
      roleRef: { apiGroup: kind.group, kind: 'ClusterRole', name: grantedRole },
      subjects: [{ kind: 'ServiceAccount', ...account }],
    },
  });
  const metadata = { ...account, annotations };
  return [
    {
      ...joinObjectOf(kinds.serviceAccount, account),
      manifest: { apiVersion: 'v1', kind: 'ServiceAccount', metadata, automountServiceAccountToken: false },
    },
    ...(rights.namespaces?.map((namespace) => binding(roleBinding, namespace)) ?? [binding(kinds.clusterRoleBinding)]),
  ];
}

/** The account and its bindings, or none if the user supplied the account. */
export function ownAccountObjects(hubName: string, rights: MemberRights): JoinObject[] {
  return rights.account ? [] : accountObjects({ name: hubName, keyId: '' }, rights);
}

/** Whether the authorizer, a webhook, an admission policy or a quota refused. Each uses its own HTTP status. */
export function isRefusal(error: unknown): error is MemberError {
  return hasStatus(error, 400, 403, 422);
}

export function namespaceManifest(name: string): Resource {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}
