import { createSecureContext, TLSSocket } from 'node:tls';
import { messageOf, type MemberAccess } from '@flotilla/core';
import { Agent, buildConnector, Pool, ProxyAgent, type Dispatcher } from 'undici';
import { proxyFor, type Route } from './proxy.ts';

export type Headers = Record<string, string | string[]>;

/** A member's stored access or, during a join, the user's own, which may be a certificate or other headers. */
export interface Credentials extends Omit<MemberAccess, 'token'>, Route {
  token?: string;
  headers?: Headers;
  clientCertificate?: { cert: string; key: string };
  /** For a credential that changes: the headers to send now, and word that the member refused them. */
  renewal?: { headers(): Promise<Headers>; refused(): void };
}

/** Gives the reason to send nothing to a server whose certificate has this SHA-256 fingerprint, if there is one. */
type CertificateCheck = (fingerprint: string) => string | undefined;

/** Longer than between two heartbeats, and shorter than load balancers keep an idle connection. */
const keepAliveTimeout = 30_000;

/** The pool of connections to one server, with its TLS settings and its proxy. */
export function dispatcherFor(credentials: Credentials, check = pinCheck(credentials)): Dispatcher {
  // As with kubectl, what a kubeconfig trusts need not be a root.
  const trust = { ca: credentials.certificateAuthority, allowPartialTrustChain: true };
  const { clientCertificate } = credentials;
  const tls = {
    // One context serves all connections. A user's certificate may be unsound, which its request is to report.
    ...(clientCertificate ? { ...trust, ...clientCertificate } : { secureContext: createSecureContext(trust) }),
    servername: credentials.tlsServerName,
    rejectUnauthorized: !credentials.insecureSkipTlsVerify,
    // A resumed session shows no certificate.
    ...(check && { maxCachedSessions: 0 }),
  };
  const proxy = proxyFor(credentials, process.env);
  const factory = (origin: string | URL, options: Pool.Options) => {
    const connect = typeof options.connect === 'function' ? options.connect : buildConnector(tls);
    return new Pool(origin, { ...options, connect: checking(connect, check, proxy) });
  };
  return proxy
    ? new ProxyAgent({ uri: proxy, requestTls: tls, keepAliveTimeout, factory })
    : new Agent({ keepAliveTimeout, factory });
}

function pinCheck({ pinnedCertificates }: Credentials): CertificateCheck | undefined {
  if (!pinnedCertificates) return undefined;
  return (fingerprint) =>
    pinnedCertificates.includes(fingerprint)
      ? undefined
      : `its certificate (SHA-256 ${fingerprint}) is not the one that was pinned, so nothing was sent. ` +
        "If that is the cluster's new certificate, run flotilla join for it again";
}

/** Hands a connection over only once its certificate has passed, and names the proxy in a failure. */
function checking(
  connect: buildConnector.connector,
  check: CertificateCheck | undefined,
  proxy: string | undefined,
): buildConnector.connector {
  return (options, callback) =>
    connect(options, (error, socket) => {
      if (error)
        return callback(proxy ? new Error(`${messageOf(error)}, by the proxy ${new URL(proxy).host}`) : error, null);
      const refusal = check?.((socket instanceof TLSSocket && socket.getPeerCertificate().fingerprint256) || 'none');
      if (refusal === undefined) return callback(null, socket);
      socket.destroy();
      callback(new Error(refusal), null);
    });
}
