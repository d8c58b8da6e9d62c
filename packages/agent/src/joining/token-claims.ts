import { numberAt, stringAt, tryParseJson } from '@flotilla/core';

/** The claims of a service account token. The signature is not verified. */
export interface TokenClaims {
  /** The Secret that the token is bound to. Deleting the Secret revokes the token. */
  secret?: string;
  issuedAt?: number;
  expiresAt?: number;
}

export function tokenClaimsOf(token: string): TokenClaims {
  const payload = tryParseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  const [issuedAt, expiresAt] = [numberAt(payload, 'iat'), numberAt(payload, 'exp')];
  return {
    secret:
      stringAt(payload, 'kubernetes.io', 'secret', 'name') ??
      stringAt(payload, 'kubernetes.io/serviceaccount/secret.name'),
    issuedAt: issuedAt && issuedAt * 1000,
    expiresAt: expiresAt && expiresAt * 1000,
  };
}

/** True once two thirds of the token's lifetime have passed. */
export function isDueForRenewal(token: string, now: number): boolean {
  const { issuedAt, expiresAt } = tokenClaimsOf(token);
  return issuedAt !== undefined && expiresAt !== undefined && expiresAt - now < (expiresAt - issuedAt) / 3;
}
