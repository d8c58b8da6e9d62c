import { numberAt, parseJson, stringAt, type Json } from '@flotilla/core';

/** What a service account's token says of itself. Nothing here is verified. */
export interface TokenClaims {
  /** The Secret without which the member refuses it. */
  secret?: string;
  issuedAt?: number;
  expiresAt?: number;
}

function payloadOf(token: string): Json {
  const [, payload] = token.split('.');
  try {
    return payload ? parseJson(Buffer.from(payload, 'base64url').toString()) : {};
  } catch {
    return {};
  }
}

export function tokenClaimsOf(token: string): TokenClaims {
  const payload = payloadOf(token);
  const [issuedAt, expiresAt] = [numberAt(payload, 'iat'), numberAt(payload, 'exp')];
  return {
    secret:
      stringAt(payload, 'kubernetes.io', 'secret', 'name') ??
      stringAt(payload, 'kubernetes.io/serviceaccount/secret.name'),
    issuedAt: issuedAt && issuedAt * 1000,
    expiresAt: expiresAt && expiresAt * 1000,
  };
}

/** Two thirds of its life are over. */
export function isDueForRenewal(token: string, now: number): boolean {
  const { issuedAt, expiresAt } = tokenClaimsOf(token);
  return issuedAt !== undefined && expiresAt !== undefined && expiresAt - now < (expiresAt - issuedAt) / 3;
}
