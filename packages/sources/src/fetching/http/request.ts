import { messageOf } from '@flotilla/core';
import { SourceError } from '../../source-error.ts';
import { parseAddress, type Address } from '../access/address.ts';
import { authorizationOf } from '../access/credentials.ts';
import { unreachable, untrustedCertificate } from '../access/failures.ts';
import type { Remote } from '../remote.ts';
import { Reply } from './reply.ts';

export interface RequestOptions {
  method?: 'GET' | 'HEAD';
  headers?: Record<string, string>;
  /**
   * For a URL that is known by another address and signs in otherwise, as those of a registry do.
   * Any other URL gets the login of its own prefix.
   */
  identify?: (url: URL) => { address: Address; authorization: string | undefined } | undefined;
}

const mostRedirects = 10;
const redirects = [301, 302, 303, 307, 308];

/** The server answered the start of TLS with something else. */
export class NoTls extends SourceError {
  constructor(
    readonly url: URL,
    address: Address,
  ) {
    super('Unreachable', unreachable(address, 'the server does not speak TLS').detail);
  }
}

/** Sends a request and follows redirects. Each URL on the way passes the caller's limits, and gets only its own login. */
export async function request(remote: Remote, start: URL, signal: AbortSignal, options: RequestOptions = {}) {
  let url = start;
  for (let hops = 0; hops <= mostRedirects; hops++) {
    const reply = await send(remote, url, signal, options);
    const location = reply.header('location');
    if (!redirects.includes(reply.status) || location === undefined) return reply;
    await reply.discard();
    url = nextUrl(location, reply);
  }
  throw unreachable(remote.address, `it redirects more than ${mostRedirects} times`);
}

/** Where a reply points to. That may not be another protocol, or lose TLS. */
export function nextUrl(location: string, { url, address }: Reply): URL {
  const next = URL.parse(location, url.href);
  if (next?.protocol === 'https:' || next?.protocol === url.protocol) return next;
  throw new SourceError('NotAllowed', `${address.shown} points to a URL that is not HTTPS.`);
}

async function send(remote: Remote, url: URL, signal: AbortSignal, options: RequestOptions): Promise<Reply> {
  const own = parseAddress(url.href);
  const known = options.identify?.(url);
  const address = known?.address ?? own;
  const credential = remote.visit(address);
  const authorization = known ? known.authorization : authorizationOf(credential);
  try {
    const dispatcher = remote.machine.dispatcherFor(url, credential.caBundle ?? remote.credential.caBundle);
    const response = await dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: options.method ?? 'GET',
      headers: { 'user-agent': 'flotilla', ...options.headers, authorization },
      signal,
    });
    return new Reply(response, url, address, credential, signal);
  } catch (error) {
    signal.throwIfAborted();
    const code = error instanceof Error && 'code' in error ? String(error.code) : '';
    if (/^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)$/.test(code)) throw new NoTls(url, address);
    if (/CERT|SIGNATURE|INVALID_CA/.test(code)) throw untrustedCertificate(address, messageOf(error));
    throw unreachable(address, messageOf(error));
  }
}
