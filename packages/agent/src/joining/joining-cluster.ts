import { randomUUID } from 'node:crypto';
import { Fault, kinds, messageOf, pathOf, stringAt } from '@flotilla/core';
import type { HubIdentity, MemberAccess, Resource, MemberRights } from '@flotilla/core';
import { credentialsFrom } from '../kubeconfig/kubeconfig.ts';
import { hasStatus, isMissingRight, MemberConnection, MemberError } from '../member/connection.ts';
import { discover } from '../member/discovery.ts';
import { fieldManager } from '../member/ownership.ts';
import { accountName, accountOf, accountObjects, grantedRole, isRefusal, namespaceManifest } from './account.ts';
import { ownNamespace, partOf, systemNamespace, type Account, type Part } from './account.ts';
import { tokenClaimsOf } from './token-claims.ts';
import { endpointOf, type Endpoint } from './endpoint.ts';
import { footprintOf, otherHubFault, type Trace } from './find-objects.ts';
import { removeParts } from './leave.ts';
import { certificatesShownBy } from './pinning.ts';
import { serialOf, Tokens, verify } from './tokens.ts';

/** An account without a namespace is looked for in the first of `namespaces`, then where the hub would put its own. */
export interface WantedRights {
  namespaces?: string[];
  account?: { namespace?: string; name: string };
}

export interface Grant {
  access: MemberAccess;
  serviceAccount: string;
  bindings: string[];
  /** Absent for the user's own account. */
  role?: string;
  namespaces?: string[];
  /** Absent for a token that lasts as long as its Secret. */
  expiresAt?: number;
  /** What an earlier join made, and this one could not remove. */
  left: { object: string; reason: string }[];
}

const dryRun = { dryRun: 'All' };

/** A cluster that is about to join, reached with the user's own credentials. */
export class JoiningCluster {
  private constructor(
    private readonly endpoint: Endpoint,
    private readonly connection: MemberConnection,
    readonly clusterUid: string,
    readonly kubernetesVersion: string,
  ) {}

  /** Checks the cluster, and changes nothing on it. */
  static async open(kubeconfig: string, context: string | undefined): Promise<JoiningCluster> {
    const credentials = await credentialsFrom(kubeconfig, context);
    if (credentials.insecureSkipTlsVerify) credentials.pinnedCertificates = await certificatesShownBy(credentials);
    const connection = new MemberConnection(credentials);
    try {
      const get = (path: string) => connection.send({ method: 'GET', path, timeoutMs: 10_000 });
      const system = await get(pathOf(kinds.namespace, { name: systemNamespace }));
      const version = await get('/version');
      await discover(connection);
      return new JoiningCluster(
        endpointOf(credentials, process.env),
        connection,
        stringAt(system, 'metadata', 'uid') ?? '',
        stringAt(version, 'gitVersion') ?? '',
      );
    } catch (error) {
      await connection.close();
      if (!hasStatus(error, 404)) throw explained(error);
      throw new Fault(
        'BadRequest',
        `${credentials.server} is not a Kubernetes cluster. Give --cluster-kubeconfig the member's kubeconfig, not the hub's.`,
      );
    }
  }

  /** Creates the hub's service account, or finds it again or finds the user's, and gives its credential. */
  async grantAccess(hub: HubIdentity, takeOver: boolean, wanted: WantedRights = {}): Promise<Grant> {
    let added: Part[] = [];
    try {
      const traces = await footprintOf({ connection: this.connection, hubName: hub.name });
      const rights = await this.#rightsFor(hub, wanted, traces);
      const account = accountOf(hub.name, rights);
      const parts = rights.account ? [] : accountObjects(hub, rights);
      const { own, foreign } = byOwner(traces, hub, rights, parts);
      if (foreign[0] && !takeOver)
        throw otherHubFault(hub.name, foreign[0], 'pass --take-over to lock the other hub out and take its objects');

      // They bear no marks and are never removed: they may come to hold others' objects.
      const missing = await this.missingNamespaces(rights.account ? [] : (rights.namespaces ?? [account.namespace]));
      const namespaces = missing.map((name) => ({
        path: pathOf(kinds.namespace, { name }),
        manifest: namespaceManifest(name),
      }));
      for (const part of [...namespaces, ...parts])
        if (!missing.includes(part.manifest.metadata.namespace ?? '')) await this.#apply(part, dryRun);

      for (const { path } of foreign) await this.connection.sendIfPresent({ method: 'DELETE', path });
      added = parts.filter((part) => !isAmong(own, part));
      const [serviceAccount, bindings] = [parts.slice(0, 1), parts.slice(1)];
      for (const part of [...namespaces, ...serviceAccount]) await this.#apply(part);

      const endpoint = { ...this.endpoint, ...rights };
      // One serial is skipped, since a rotation may be taking it just now.
      const serial = Math.max(-1, ...own.filter(({ role }) => role === 'token').map(({ name }) => serialOf(name))) + 2;
      const tokens = new Tokens(this.connection, hub.name, account);
      const token = await tokens.issue(serial, hub.keyId, endpoint);
      added.push(tokens.partFor(tokenClaimsOf(token).secret ?? ''));

      // A binding may still serve an account in another namespace, so it changes only once the new token works.
      for (const binding of bindings) await this.#apply(binding);
      for (const { path } of serviceAccount) await verify({ ...endpoint, token }, path);
      added = [];

      // The tokens beside the account are revoked by its agent, once the hub has the new one.
      const isNeeded = (trace: Trace) =>
        trace.role === 'token' ? trace.namespace === account.namespace : isAmong(parts, trace);
      const unneeded = own.filter((trace) => !isNeeded(trace));
      return {
        access: { ...endpoint, token },
        serviceAccount: partOf(kinds.serviceAccount, account).description,
        bindings: bindings.map(({ description }) => description),
        role: rights.account ? undefined : grantedRole,
        namespaces: rights.namespaces,
        expiresAt: tokenClaimsOf(token).expiresAt,
        left: await removeParts(this.connection, unneeded),
      };
    } catch (error) {
      await removeParts(this.connection, added);
      throw explained(error);
    }
  }

  async missingNamespaces(names: readonly string[]): Promise<string[]> {
    const found = await Promise.all(names.map((name) => this.connection.get(pathOf(kinds.namespace, { name }))));
    return names.filter((_, at) => !found[at]);
  }

  /** Where an account with rights on the whole cluster can go. Some platforms let nobody write to kube-system. */
  async namespaceForAccount(hubName: string): Promise<string> {
    const metadata = { name: `${accountName(hubName)}-${randomUUID()}` };
    try {
      for (const info of [kinds.serviceAccount, kinds.secret]) {
        const path = pathOf(info, { namespace: systemNamespace });
        const body = { apiVersion: 'v1', kind: info.kind, metadata };
        await this.connection.send({ method: 'POST', path, query: dryRun, body });
      }
      return systemNamespace;
    } catch (error) {
      if (isRefusal(error)) return ownNamespace;
      throw explained(error);
    }
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  async #rightsFor(hub: HubIdentity, wanted: WantedRights, traces: Trace[]): Promise<MemberRights> {
    const { namespaces } = wanted;
    const account = await this.#findAccount(wanted);
    if (account || namespaces) return { namespaces, account };
    const hasMoved = traces.some(({ role, namespace }) => role === 'account' && namespace === ownNamespace);
    const home = hasMoved ? ownNamespace : await this.namespaceForAccount(hub.name);
    return home === systemNamespace ? {} : { accountNamespace: home };
  }

  async #findAccount({ account, namespaces }: WantedRights): Promise<Account | undefined> {
    if (!account) return undefined;
    const { name } = account;
    const places = account.namespace
      ? [account.namespace]
      : [...(namespaces?.slice(0, 1) ?? []), systemNamespace, ownNamespace];
    for (const namespace of places)
      if (await this.connection.get(pathOf(kinds.serviceAccount, { namespace, name }))) return { namespace, name };
    throw new Fault(
      'NotFound',
      `The cluster has no service account ${name} in ${places.join(' or ')}. Name it as NAMESPACE/NAME, or create it: --print-rbac shows how.`,
    );
  }

  async #apply({ path, manifest: body }: { path: string; manifest: Resource }, options = {}): Promise<void> {
    const query = { fieldManager, force: 'true', ...options };
    await this.connection.send({ method: 'PATCH', path, query, contentType: 'application/apply-patch+yaml', body });
  }
}

/** What this hub has put on the cluster, and what another of its name has put there or is in the way. */
function byOwner(traces: Trace[], hub: HubIdentity, { account }: MemberRights, parts: Part[]) {
  // The user's account may have the very name that the hub would give its own.
  const isUsers = ({ role }: Trace) => role === 'account' && account?.name === accountName(hub.name);
  const ofHubs = traces.filter((trace) => !isUsers(trace));
  return {
    own: ofHubs.filter(({ keyId }) => keyId === hub.keyId),
    foreign: ofHubs.filter((trace) => (trace.keyId ? trace.keyId !== hub.keyId : isAmong(parts, trace))),
  };
}

function isAmong(parts: readonly Part[], { path }: Part): boolean {
  return parts.some((part) => part.path === path);
}

function explained(error: unknown): unknown {
  if (hasStatus(error, 401) || isMissingRight(error)) {
    return new Fault(
      'Forbidden',
      `The cluster refused the kubeconfig's user: ${error.message}. Joining needs a user with ${grantedRole}.`,
    );
  }
  if (isRefusal(error)) return new Fault('Forbidden', `The cluster refused the join: ${messageOf(error)}`);
  if (!(error instanceof MemberError)) return error;
  return new Fault('ServiceUnavailable', `${messageOf(error)}. Check that kubectl works with the same kubeconfig.`);
}
