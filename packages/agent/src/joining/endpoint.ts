import type { MemberAccess } from '@flotilla/core';
import type { Credentials } from '../member/dispatcher.ts';
import { proxyFor } from '../member/proxy.ts';

export type Endpoint = Omit<MemberAccess, 'token'>;

/**
 * What the hub keeps of the user's way to a cluster. Their credentials are no part of it, and so neither is an
 * HTTPS_PROXY that has their name or password.
 */
export function endpointOf(credentials: Credentials, env: NodeJS.ProcessEnv): Endpoint {
  const { headers: _headers, clientCertificate: _certificate, ...endpoint } = credentials;
  const proxy = endpoint.proxyUrl ? undefined : URL.parse(proxyFor(endpoint, env) ?? '');
  return proxy && !proxy.username && !proxy.password ? { ...endpoint, joinedThroughProxy: proxy.origin } : endpoint;
}
