import {
  Fault,
  kinds,
  messageOf,
  pathOf,
  pollFor,
  stringAt,
  type HubIdentity,
  type MemberAccess,
  type Resource,
} from '@flotilla/core';
import { hasStatus, MemberConnection, MemberError, type Credentials } from '../member/connection.ts';
import { discover } from '../member/discovery.ts';
import { fieldManager } from '../member/ownership.ts';
import {
  accountManifests,
  accountNamespace,
  accountParts,
  grantedRole,
  hubKeyAnnotation,
  requestToken,
} from './account.ts';
import { credentialsFrom } from './kubeconfig.ts';
import { removeAccount } from './leave.ts';

const day = 24 * 3600;
const wantedLifeSeconds = 3650 * day;
const shortestLifeSeconds = 35 * day;
const controllerPatienceMs = 10_000;

export interface Grant {
  access: MemberAccess;
  serviceAccount: string;
  binding: string;
  role: string;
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
      const system = await get(pathOf(kinds.namespace, { name: accountNamespace }));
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

  /** Creates the hub's service account, or finds it again, and gives its credential. */
  async grantAccess(hub: HubIdentity, takeOver: boolean): Promise<Grant> {
    let isNew = false;
    try {
      isNew = await this.#makeRoom(hub, takeOver);
      const parts = accountParts(hub.name);
      const manifests = accountManifests(hub);
      await this.#apply(parts.account.path, manifests.account);
      await this.#apply(parts.binding.path, manifests.binding);
      const { token, expiresAt } = await this.#lastingToken(hub);

      const { headers: _headers, clientCertificate: _certificate, ...endpoint } = this.credentials;
      const access = { ...endpoint, token };
      await verify(access, parts.account.path);
      return {
        access,
        serviceAccount: parts.account.description,
        binding: parts.binding.description,
        role: grantedRole,
        expiresAt,
      };
    } catch (error) {
      if (isNew) await removeAccount(this.connection, hub.name);
      throw explained(error);
    }
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  /** Refuses an account of that name that is not this hub's, or removes it. Tells whether the account will be new. */
  async #makeRoom(hub: HubIdentity, takeOver: boolean): Promise<boolean> {
    let found = false;
    for (const { path, description } of Object.values(accountParts(hub.name))) {
      const existing = await this.connection.get(path);
      found ||= existing !== undefined;
      if (!existing || stringAt(existing, 'metadata', 'annotations', hubKeyAnnotation) === hub.keyId) continue;
      if (!takeOver) {
        throw new Fault(
          'Conflict',
          `Another hub named ${hub.name} has joined this cluster: ${description} was made with another key. ` +
            'Give this hub its own --name, or pass --take-over to lock the other hub out and take its objects.',
        );
      }
      await removeAccount(this.connection, hub.name);
      return true;
    }
    return !found;
  }

  async #apply(path: string, body: Resource): Promise<void> {
    const query = { fieldManager, force: 'true' };
    await this.connection.send({ method: 'PATCH', path, query, contentType: 'application/apply-patch+yaml', body });
  }

  /** A requested token needs no controller. Where the cluster cuts its life short, the token controller gives one. */
  async #lastingToken(hub: HubIdentity): Promise<{ token: string; expiresAt?: number }> {
    const requested = await requestToken(this.connection, hub.name, wantedLifeSeconds);
    if (requested.expiresAt - Date.now() >= shortestLifeSeconds * 1000) return requested;

    const { path } = accountParts(hub.name).secret;
    await this.#apply(path, accountManifests(hub).secret);
    const filledIn = async () => stringAt(await this.connection.get(path), 'data', 'token');
    const encoded = await pollFor(filledIn, controllerPatienceMs, 200);
    if (encoded) return { token: Buffer.from(encoded, 'base64').toString() };
    throw new Fault(
      'BadRequest',
      'The cluster issues only short-lived tokens, and runs no token controller, so its credential would not outlive ' +
        "an outage of the hub. Raise the API server's --service-account-max-token-expiration to 840h or more.",
    );
  }
}

/** The new binding takes a moment to reach the API server's authorizer. */
async function verify(access: MemberAccess, path: string): Promise<void> {
  const connection = new MemberConnection(access);
  let refusal: unknown;
  const works = await pollFor(() => connection.get(path).catch((error: unknown) => void (refusal = error)), 5000);
  await connection.close();
  if (works) return;
  throw new Fault(
    'Unauthorized',
    `The cluster does not take the new service account's token: ${messageOf(refusal)}. ` +
      "If the kubeconfig goes through an authenticating proxy, use one with the API server's own address.",
  );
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
