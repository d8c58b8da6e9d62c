import { stringAt, tryParseJson } from '@flotilla/core';
import { SourceError } from '../../source-error.ts';
import { covers, dockerHub, parseAddress, type Address } from '../access/address.ts';
import { authorizationOf, type Credential } from '../access/credentials.ts';
import { signInFailed } from '../access/failures.ts';
import type { Reply } from '../http/reply.ts';
import { nextUrl, request } from '../http/request.ts';
import type { Remote } from '../remote.ts';

/** The token services of the large public registries that have them on another host. */
const knownTokenUrls = new Map([
  [dockerHub, 'https://auth.docker.io/token'],
  ['registry.gitlab.com', 'https://gitlab.com/jwt/auth'],
]);

const mostTokenBytes = 1024 * 1024;

/** The parameters of a `WWW-Authenticate: Bearer` challenge. */
export function bearerChallenge(header: string): Map<string, string> | undefined {
  const parameters = /(?:^|,)\s*Bearer\s+(.*)/i.exec(header)?.[1];
  if (parameters === undefined) return undefined;
  const pairs = [...parameters.matchAll(/(\w+)\s*=\s*(?:"([^"]*)"|([^\s,]+))/g)].reverse();
  return new Map(pairs.map(([, name = '', quoted, bare = '']) => [name.toLowerCase(), quoted ?? bare]));
}

/**
 * Whether a registry's login may go to the token service that the registry names. That must be on the registry's own
 * host and port, or be one that the credential names.
 */
export function isOwnTokenService(realm: URL, registry: Address, { tokenUrl }: Partial<Credential>): boolean {
  const named = tokenUrl ?? knownTokenUrls.get(registry.host);
  return realm.host === registry.host || (named !== undefined && covers(parseAddress(named), parseAddress(realm.href)));
}

export interface SignIn {
  authorization: string | undefined;
  /** What to throw if the registry refuses it, where there is more to say than usual. */
  failure?: SourceError;
}

/** Answers a registry's 401 for pulling the repository `name`. */
export async function signIn(remote: Remote, name: string, refusal: Reply, signal: AbortSignal): Promise<SignIn> {
  const { address, credential } = remote;
  const login = authorizationOf(credential);
  const challenge = bearerChallenge(refusal.header('www-authenticate') ?? '');
  const realmText = challenge?.get('realm');
  if (!realmText || login?.startsWith('Bearer ')) return { authorization: login };

  const realm = nextUrl(realmText, refusal);
  const service = challenge?.get('service');
  if (service) realm.searchParams.set('service', service);
  // The challenge's own scope could ask for more than this.
  realm.searchParams.set('scope', `repository:${name}:pull`);

  const isOwn = isOwnTokenService(realm, address, credential);
  const advice = `If you trust it, add it to the credential as its token URL.`;
  const failure =
    login && !isOwn
      ? new SourceError(
          'AuthenticationFailed',
          `${address.shown} signs in at ${parseAddress(realm.href).shown}, where the credential for ${credential.url} may not go. ${advice}`,
        )
      : undefined;
  // The token goes to the registry. So no other credential may be used here, not even one for the service's own URL.
  const identify = (url: URL) =>
    isOwn && url.origin === realm.origin && url.pathname === realm.pathname
      ? { address, authorization: login }
      : { address: parseAddress(url.href), authorization: undefined };
  const reply = await request(remote, realm, signal, { identify });
  if (reply.status === 401 || reply.status === 403) {
    await reply.discard();
    throw failure ?? signInFailed(address, credential);
  }
  const answer = tryParseJson((await (await reply.ok()).bytes(mostTokenBytes)).toString());
  const token = stringAt(answer, 'token') || stringAt(answer, 'access_token');
  if (token && /^[!-~]+$/.test(token)) return { authorization: `Bearer ${token}`, failure };
  throw new SourceError('AuthenticationFailed', `The token service of ${address.shown} gave no token.`);
}
