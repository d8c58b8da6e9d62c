import { Fault, kinds, listAt, messageOf, pathOf, pollFor, stringAt } from '@flotilla/core';
import type { JsonObject, MemberAccess } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import { MemberConnection, type Requester } from '../member/connection.ts';
import { accountName, hubKeyAnnotation, joinObjectOf, type Account, type JoinObject } from './account.ts';
import { tokenClaimsOf } from './token-claims.ts';

const day = 24 * 3600;
const wantedLifeSeconds = 3650 * day;
const shortestLifeSeconds = 35 * day;
const controllerTimeoutMs = 10_000;
const timeoutMs = 10_000;

/** Labels the Secrets of a hub's tokens. Its value is the hub's name. */
export const tokenLabel = 'flotilla.dev/token-of';

/** A token's sequence number among its account's tokens, read from the name of its Secret. */
export function serialOf(secret: string | undefined): number {
  return Number(/-token-(\d+)-[0-9a-f]{8}$/.exec(secret ?? '')?.[1] ?? 0);
}

/** One hub's tokens for one account. Each token is bound to its own Secret, so that it can be revoked alone. */
export class Tokens {
  constructor(
    private readonly connection: Requester,
    private readonly hubName: string,
    private readonly account: Account,
  ) {}

  /** Returns a new token once the member has accepted it. On failure, leaves no Secret behind. */
  async issue(serial: number, keyId: string, endpoint: Omit<MemberAccess, 'token'>): Promise<string> {
    const name = `${accountName(this.hubName)}-token-${serial}-${uuid().slice(0, 8)}`;
    try {
      const token = await this.#longLived(name, keyId);
      // Discovery is open to every account, with or without a binding.
      await verify({ ...endpoint, token }, '/api');
      return token;
    } catch (error) {
      await this.#delete(this.secretObject(name)).catch(() => {});
      throw error;
    }
  }

  /** A ten-minute token that is bound to no Secret. */
  shortLived(): Promise<string> {
    return this.#request({ expirationSeconds: 600 });
  }

  /** The names of the Secrets, oldest first. */
  async secrets(): Promise<string[]> {
    const path = pathOf(kinds.secret, { namespace: this.account.namespace });
    const query = { labelSelector: `${tokenLabel}=${this.hubName}` };
    const list = await this.connection.send({ method: 'GET', path, query, timeoutMs, urgent: true });
    return listAt(list, 'items')
      .flatMap((secret) => stringAt(secret, 'metadata', 'name') ?? [])
      .sort((a, b) => serialOf(a) - serialOf(b));
  }

  /** Revokes the other tokens up to this one's serial. A higher serial may belong to a rotation in progress. */
  async revokeBefore(secret: string): Promise<void> {
    for (const name of await this.secrets())
      if (name !== secret && serialOf(name) <= serialOf(secret)) await this.#delete(this.secretObject(name));
  }

  secretObject(secret: string): JoinObject {
    return joinObjectOf(kinds.secret, { namespace: this.account.namespace, name: secret });
  }

  /** Tries a TokenRequest, which needs no controller. If the cluster caps its lifetime, uses the token controller. */
  async #longLived(name: string, keyId: string): Promise<string> {
    const { path } = this.secretObject(name);
    await this.#createSecret(name, 'Opaque', { [hubKeyAnnotation]: keyId });
    const boundObjectRef = { apiVersion: 'v1', kind: 'Secret', name };
    const requested = await this.#request({ expirationSeconds: wantedLifeSeconds, boundObjectRef });
    if ((tokenClaimsOf(requested).expiresAt ?? Infinity) - Date.now() >= shortestLifeSeconds * 1000) return requested;

    await this.#delete({ path });
    const annotations = { [hubKeyAnnotation]: keyId, 'kubernetes.io/service-account.name': this.account.name };
    await this.#createSecret(name, 'kubernetes.io/service-account-token', annotations);
    const filledIn = async () => stringAt(await this.connection.get(path), 'data', 'token');
    const encoded = await pollFor(filledIn, controllerTimeoutMs, 200);
    if (encoded) return Buffer.from(encoded, 'base64').toString();
    throw new Fault(
      'BadRequest',
      'The cluster issues only short-lived tokens, and runs no token controller, so its credential would not outlive ' +
        "an outage of the hub. Raise the API server's --service-account-max-token-expiration to 840h or more.",
    );
  }

  #createSecret(name: string, type: string, annotations: JsonObject): Promise<JsonObject> {
    const metadata = { name, labels: { [tokenLabel]: this.hubName }, annotations };
    const path = pathOf(kinds.secret, { namespace: this.account.namespace });
    return this.#post(path, { apiVersion: 'v1', kind: 'Secret', metadata, type });
  }

  async #request(spec: JsonObject): Promise<string> {
    const path = `${pathOf(kinds.serviceAccount, this.account)}/token`;
    const answer = await this.#post(path, { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec });
    return stringAt(answer, 'status', 'token') ?? '';
  }

  #post(path: string, body: JsonObject): Promise<JsonObject> {
    return this.connection.send({ method: 'POST', path, body, timeoutMs, urgent: true });
  }

  #delete({ path }: Pick<JoinObject, 'path'>): Promise<unknown> {
    return this.connection.sendIfPresent({ method: 'DELETE', path, timeoutMs, urgent: true });
  }
}

/** Waits until the token may read this path. */
export async function verify(access: MemberAccess, path: string): Promise<void> {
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
