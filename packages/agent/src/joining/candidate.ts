import { Fault, kinds, messageOf, pathOf, stringAt } from '@flotilla/core';
import type { HubIdentity, MemberAccess, Resource, Rights } from '@flotilla/core';
import { hasStatus, MemberConnection, MemberError, type Credentials } from '../member/connection.ts';
import { discover } from '../member/discovery.ts';
import { fieldManager } from '../member/ownership.ts';
import {
  accountName,
  accountOf,
  accountParts,
  grantedRole,
  namespaceManifest,
  partOf,
  systemNamespace,
} from './account.ts';
import type { Account, Part } from './account.ts';
import { claimsOf } from './claims.ts';
import { footprintOf, type Trace } from './footprint.ts';
import { credentialsFrom } from './kubeconfig.ts';
import { removeParts } from './leave.ts';
import { serialOf, Tokens } from './tokens.ts';

/** An account without a namespace is looked for in the first of `namespaces`, then in kube-system. */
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
}

/** A cluster that is about to join, reached with the user's own credentials. */
export class Candidate {
  private constructor(
    private readonly credentials: Credentials,
    private readonly connection: MemberConnection,
    readonly clusterUid: string,
    readonly kubernetesVersion: string,
  ) {}

  /** Checks the cluster, and changes nothing on it. */
  static async open(kubeconfig: string, context: string | undefined): Promise<Candidate> {
    const credentials = await credentialsFrom(kubeconfig, context);
    const connection = new MemberConnection(credentials);
    try {
      const get = (path: string) => connection.send({ method: 'GET', path, timeoutMs: 10_000 });
      const system = await get(pathOf(kinds.namespace, { name: systemNamespace }));
      const version = await get('/version');
      await discover(connection);
      return new Candidate(
        credentials,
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
      const rights = { namespaces: wanted.namespaces, account: await this.#findAccount(wanted) };
      const account = accountOf(hub.name, rights);
      const parts = rights.account ? [] : accountParts(hub, rights);
      const own = await this.#makeRoom(hub, takeOver, rights, parts);
      added = parts.filter((part) => !isAmong(own, part));
      if (!rights.account) await this.#createNamespaces(rights.namespaces ?? []);
      for (const { path, manifest } of parts) await this.#apply(path, manifest);

      const { headers: _headers, clientCertificate: _certificate, ...endpoint } = { ...this.credentials, ...rights };
      // One serial is skipped, since a rotation may be taking it just now.
      const serial = Math.max(-1, ...own.filter(({ isToken }) => isToken).map(({ name }) => serialOf(name))) + 2;
      const token = await new Tokens(this.connection, hub.name, account).issue(serial, hub.keyId, endpoint);
      added = [];

      // The tokens beside the account are revoked by its agent, once the hub has the new one.
      const isNeeded = (trace: Trace) =>
        trace.isToken ? trace.namespace === account.namespace : isAmong(parts, trace);
      await this.#remove(own.filter((trace) => !isNeeded(trace)));
      return {
        access: { ...endpoint, token },
        serviceAccount: partOf(kinds.serviceAccount, account).description,
        bindings: parts.slice(1).map(({ description }) => description),
        role: rights.account ? undefined : grantedRole,
        namespaces: rights.namespaces,
        expiresAt: claimsOf(token).expiresAt,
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

  close(): Promise<void> {
    return this.connection.close();
  }

  async #findAccount({ account, namespaces }: WantedRights): Promise<Account | undefined> {
    if (!account) return undefined;
    const { name } = account;
    const places = account.namespace ? [account.namespace] : [...(namespaces?.slice(0, 1) ?? []), systemNamespace];
    for (const namespace of places)
      if (await this.connection.get(pathOf(kinds.serviceAccount, { namespace, name }))) return { namespace, name };
    throw new Fault(
      'NotFound',
      `The cluster has no service account ${name} in ${places.join(' or ')}. Name it as NAMESPACE/NAME, or create it: --print-rbac shows how.`,
    );
  }

  /** Refuses what another hub of this name has put there, or removes it. Gives what this hub has. */
  async #makeRoom(hub: HubIdentity, takeOver: boolean, { account }: Rights, parts: Part[]): Promise<Trace[]> {
    // The user's account may have the very name that the hub would give its own.
    const isUsers = (trace: Trace) => !trace.isToken && account?.name === accountName(hub.name);
    const traces = (await footprintOf(this.connection, hub.name)).filter((trace) => !isUsers(trace));
    const foreign = traces.filter((trace) => (trace.keyId ? trace.keyId !== hub.keyId : isAmong(parts, trace)));
    if (foreign[0] && !takeOver) {
      throw new Fault(
        'Conflict',
        `Another hub named ${hub.name} has joined this cluster: ${foreign[0].description} was made with another key. ` +
          'Give this hub its own --name, or pass --take-over to lock the other hub out and take its objects.',
      );
    }
    await this.#remove(foreign);
    return traces.filter(({ keyId }) => keyId === hub.keyId);
  }

  /** They bear no marks and are never removed, since the account could not make them again. */
  async #createNamespaces(names: readonly string[]): Promise<void> {
    for (const name of await this.missingNamespaces(names))
      await this.#apply(pathOf(kinds.namespace, { name }), namespaceManifest(name));
  }

  async #remove(parts: readonly Part[]): Promise<void> {
    for (const { path } of parts) await this.connection.sendIfPresent({ method: 'DELETE', path });
  }

  async #apply(path: string, body: Resource): Promise<void> {
    const query = { fieldManager, force: 'true' };
    await this.connection.send({ method: 'PATCH', path, query, contentType: 'application/apply-patch+yaml', body });
  }
}

function isAmong(parts: readonly Part[], { path }: Part): boolean {
  return parts.some((part) => part.path === path);
}

function explained(error: unknown): unknown {
  if (hasStatus(error, 401, 403)) {
    return new Fault(
      'Forbidden',
      `The cluster refused the kubeconfig's user: ${error.message}. Joining needs a user with ${grantedRole}.`,
    );
  }
  if (!(error instanceof MemberError)) return error;
  return new Fault('ServiceUnavailable', `${messageOf(error)}. Check that kubectl works with the same kubeconfig.`);
}
