import { SourceError } from '../../source-error.ts';
import { covers, parseAddress } from './address.ts';

/** What Flotilla shows to, and expects of, the servers under one prefix. */
export interface Credential {
  /** The prefix, such as `https://git.example.com/acme`, `git@git.example.com:acme` or `oci://registry.example.com`. */
  url: string;
  /** Default: `git`, since a forge takes any name with an access token. */
  username?: string;
  /** A password or an access token, sent by basic authentication. */
  password?: string;
  /** Sent as a bearer token, if there is no password. */
  token?: string;
  /** A prefix on another host, where the registry may send this login to be exchanged for a token. */
  tokenUrl?: string;
  /** The PEM of further authorities to trust. */
  caBundle?: string;
  /** The registry has no TLS. One on loopback does not need this. */
  plainHttp?: boolean;
  /** A private key with no passphrase. */
  sshKey?: string;
  /** Lines of an OpenSSH `known_hosts` file. */
  knownHosts?: string;
}

/** The item whose `url` is the longest prefix of this URL. Of equals, the first. */
export function longestPrefix<T extends { url: string }>(items: readonly T[], url: string): T | undefined {
  const address = parseAddress(url);
  return items
    .map((item) => ({ item, prefix: parseAddress(item.url) }))
    .filter(({ prefix }) => covers(prefix, address))
    .sort((left, right) => right.prefix.segments.length - left.prefix.segments.length)[0]?.item;
}

/**
 * What applies to a URL. The login and each kind of trust are chosen apart, so that one credential can hold
 * a host's authority or keys, and others the logins below it.
 */
export function credentialFor(credentials: readonly Credential[], url: string): Partial<Credential> {
  const withAny = (...fields: (keyof Credential)[]) =>
    longestPrefix(
      credentials.filter((credential) => fields.some((field) => credential[field])),
      url,
    );
  const { url: prefix, username, password, token, tokenUrl, sshKey } = withAny('password', 'token', 'sshKey') ?? {};
  return {
    url: prefix,
    username,
    password,
    token,
    tokenUrl,
    sshKey,
    caBundle: asLines(withAny('caBundle')?.caBundle),
    knownHosts: asLines(withAny('knownHosts')?.knownHosts),
    plainHttp: withAny('plainHttp')?.plainHttp,
  };
}

/** A file's text as OpenSSH and OpenSSL need it: no byte-order mark, no carriage return, and a final line feed. */
export const asLines = (text: string | undefined) => text && `${text.trim().replace(/\r\n?/g, '\n')}\n`;

/** A secret that was read from a file keeps that file's byte-order mark and last line break. */
const asLine = (text: string) => text.replace(/^\uFEFF|[\r\n]+$/g, '');

/** The value of the header `Authorization`, if the credential has a login for HTTP. */
export function authorizationOf({ url, username, password, token }: Partial<Credential>): string | undefined {
  if (password) return `Basic ${Buffer.from(`${asLine(username || 'git')}:${asLine(password)}`).toString('base64')}`;
  if (!token) return undefined;
  if (/^[!-~]+$/.test(token.trim())) return `Bearer ${token.trim()}`;
  throw new SourceError('AuthenticationFailed', `The token for ${url} must be one word of ASCII characters.`);
}

/** For a program's message, which may repeat what a server said. */
export function withoutSecrets(text: string, credential: Partial<Credential>): string {
  const secrets = [authorizationOf(credential)?.split(' ')[1], asLine(credential.password ?? '')];
  return secrets.reduce<string>((rest, secret) => (secret ? rest.replaceAll(secret, '***') : rest), text);
}
