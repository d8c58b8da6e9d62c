import { createSecureContext } from 'node:tls';
import type { MemberAccess } from '@flotilla/core';
import { Agent, ProxyAgent, type Dispatcher } from 'undici';

export type Headers = Record<string, string | string[]>;

/** A member's stored access or, during a join, the user's own, which may be a certificate or other headers. */
export interface Credentials extends Omit<MemberAccess, 'token'> {
  token?: string;
  headers?: Headers;
  clientCertificate?: { cert: string; key: string };
  /** For a credential that changes: the headers to send now, and word that the member refused them. */
  renewal?: { headers(): Promise<Headers>; refused(): void };
}

/** Longer than between two heartbeats, and shorter than load balancers keep an idle connection. */
const keepAliveTimeout = 30_000;

/** The pool of TLS connections to one member. */
export function dispatcherFor(credentials: Credentials): Dispatcher {
  const { proxyUrl, certificateAuthority: ca, clientCertificate } = credentials;
  const tls = {
    // One context serves all connections. A user's certificate may be unsound, which its request is to report.
    ...(clientCertificate ? { ca, ...clientCertificate } : { secureContext: createSecureContext({ ca }) }),
    servername: credentials.tlsServerName,
    rejectUnauthorized: !credentials.insecureSkipTlsVerify,
  };
  return proxyUrl
    ? new ProxyAgent({ uri: proxyUrl, requestTls: tls, keepAliveTimeout })
    : new Agent({ connect: tls, keepAliveTimeout });
}
