import type { MemberAccess } from '@flotilla/core';
import type { Credentials } from '../member/dispatcher.ts';
import { proxyFor } from '../member/proxy.ts';

export type Endpoint = Omit<MemberAccess, 'token'>;

/**
 * The connection details that the hub stores. They exclude the user's credentials, and so also an HTTPS_PROXY that
 * contains a user name or password.
 */
export function endpointOf(credentials: Credentials, env: NodeJS.ProcessEnv): Endpoint {
  const { headers: _headers, clientCertificate: _certificate, ...endpoint } = credentials;
  const proxy = endpoint.proxyUrl ? undefined : URL.parse(proxyFor(endpoint, env) ?? '');
  return proxy && !proxy.username && !proxy.password ? { ...endpoint, joinedThroughProxy: proxy.origin } : endpoint;
}
