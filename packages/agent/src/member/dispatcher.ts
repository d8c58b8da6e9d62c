import type { Socket } from 'node:net';
import { createSecureContext, TLSSocket } from 'node:tls';
import { Limiter, messageOf, type MemberAccess } from '@flotilla/core';
import { Agent, buildConnector, Pool, ProxyAgent, type Dispatcher } from 'undici';
import { proxyFor, withoutBrackets, type Route } from './proxy.ts';

export type Headers = Record<string, string | string[]>;

/** A member's stored token or, during a join, the user's own credentials: a token, a certificate or other headers. */
export interface Credentials extends Omit<MemberAccess, 'token'>, Route {
  token?: string;
  headers?: Headers;
  clientCertificate?: { cert: string; key: string };
  /** For a credential that changes: `headers` gives the current ones, and `refused` is called after a 401. */
  renewal?: { headers(): Promise<Headers>; refused(): void };
}

/** Checks a server certificate's SHA-256 fingerprint. Returns the reason to refuse it, or undefined to accept it. */
type CertificateCheck = (fingerprint: string) => string | undefined;

/** Longer than the heartbeat interval, and shorter than the idle timeout of load balancers. */
export const keepAliveTimeout = 30_000;

/** Starting a TLS handshake takes milliseconds of CPU, so a thousand in one turn would make the agent miss its leases. */
const handshakes = new Limiter(8);

/** Opens a connection that offers HTTP/2 as well as HTTP/1.1. */
export type Dial = () => Promise<Socket>;

/** The pool of connections to one server, with its TLS settings and its proxy. */
export function dispatcherFor(credentials: Credentials, check = pinCheck(credentials)): Dispatcher {
  return routesTo(credentials, check).pool;
}

/** A pool of HTTP/1.1 connections and, for a server that is reached by TLS with no proxy, a way to try HTTP/2. */
export function routesTo(credentials: Credentials, check = pinCheck(credentials)): { pool: Dispatcher; dial?: Dial } {
  // As with kubectl, a kubeconfig's certificate authority need not be a root.
  const trust = { ca: credentials.certificateAuthority, allowPartialTrustChain: true };
  const { clientCertificate } = credentials;
  const tls = {
    // All connections share one context, except with a user's certificate: if that is invalid, its request must fail.
    ...(clientCertificate ? { ...trust, ...clientCertificate } : { secureContext: createSecureContext(trust) }),
    servername: credentials.tlsServerName,
    rejectUnauthorized: !credentials.insecureSkipTlsVerify,
    // A resumed TLS session presents no certificate to check.
    ...(check && { maxCachedSessions: 0 }),
  };
  const proxy = proxyFor(credentials, process.env);
  const factory = (origin: string | URL, options: Pool.Options) => {
    const connect = typeof options.connect === 'function' ? options.connect : buildConnector(tls);
    return new Pool(origin, { ...options, connect: checking(connect, check, proxy) });
  };
  if (proxy) return { pool: new ProxyAgent({ uri: proxy, requestTls: tls, keepAliveTimeout, factory }) };
  const pool = new Agent({ keepAliveTimeout, factory });
  const { protocol, host, hostname, port } = new URL(credentials.server);
  if (protocol !== 'https:') return { pool };
  const connect = checking(buildConnector({ ...tls, allowH2: true }), check, undefined);
  const address = { protocol, host, hostname: withoutBrackets(hostname), port };
  const dial: Dial = () =>
    new Promise((resolve, reject) => connect(address, (error, socket) => (error ? reject(error) : resolve(socket))));
  return { pool, dial };
}

function pinCheck({ pinnedCertificates }: Credentials): CertificateCheck | undefined {
  if (!pinnedCertificates) return undefined;
  return (fingerprint) =>
    pinnedCertificates.includes(fingerprint)
      ? undefined
      : `its certificate (SHA-256 ${fingerprint}) is not the one that was pinned, so nothing was sent. ` +
        "If that is the cluster's new certificate, run flotilla join for it again";
}

/** Releases a connection for use only once its certificate has passed the check. Names the proxy in a failure. */
function checking(
  connect: buildConnector.connector,
  check: CertificateCheck | undefined,
  proxy: string | undefined,
): buildConnector.connector {
  const open: buildConnector.connector = (options, callback) =>
    connect(options, (error, socket) => {
      if (error)
        return callback(proxy ? new Error(`${messageOf(error)}, by the proxy ${new URL(proxy).host}`) : error, null);
      const refusal = check?.((socket instanceof TLSSocket && socket.getPeerCertificate().fingerprint256) || 'none');
      if (refusal === undefined) return callback(null, socket);
      socket.destroy();
      callback(new Error(refusal), null);
    });
  return (options, callback) =>
    void handshakes
      .pass()
      .then(() => open(options, callback))
      .catch((error: Error) => callback(error, null));
}
