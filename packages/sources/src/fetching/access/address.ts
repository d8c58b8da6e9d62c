import { pathToFileURL } from 'node:url';
import { SourceError } from '../../source-error.ts';

const schemes = ['https', 'http', 'ssh', 'oci', 'file'] as const;

/** A URL that has been checked, with the parts by which two spellings of it compare as equal. */
export interface Address {
  scheme: (typeof schemes)[number];
  /** In lower case, with the port unless it is the default. */
  host: string;
  /** Only SSH has one. */
  user?: string;
  /** The path's parts, decoded. None is empty or leads upwards. */
  segments: readonly string[];
  /** What to ask for. No program can take it for a flag or a remote helper. */
  url: string;
  /** The URL without its query, which may hold a signature. */
  shown: string;
}

export const dockerHub = 'registry-1.docker.io';

const hostPattern = String.raw`(?:\w[\w.-]*|\[[\da-f:.]+\])`;
const userPattern = String.raw`\w[\w.+-]*`;
const scpStyle = new RegExp(String.raw`^(?:(${userPattern})@)?(${hostPattern}):(?!//)([\w/~.]\S*)$`, 'i');
const validLogin = new RegExp(String.raw`^(?:${userPattern})?@${hostPattern}?$`, 'i');

/** No user name is this long, so it is a token in the place of one. */
const tokenLength = 40;
const longestUrl = 8192;

// No error here repeats the URL, since one that cannot be parsed may hold a password anywhere.
const invalid = (reason: string) => new SourceError('InvalidReference', `The URL ${reason}.`);
const malformed = () =>
  invalid('must look like https://HOST/PATH, oci://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH');
const holdsSecret = () => invalid('holds a password or a token. Remove it, and store it as a credential');

/** Takes a URL, an scp-style `user@host:path`, or an absolute path. */
export function parseAddress(typed: string): Address {
  const text = typed.trim();
  if (text.length > longestUrl) throw invalid('is too long');
  if (/[\p{Cc}\\]/u.test(text)) throw invalid('has a control character or a backslash');
  if (text.startsWith('/')) return fromUrl(pathToFileURL(text));
  if (!new RegExp(`^(${schemes.join('|')}):`, 'i').test(text)) return fromScpStyle(text);
  const url = /^\w+:\/\//.test(text) ? URL.parse(text) : null;
  // A `/`, `?` or `#` in a password ends the host early.
  if (!url) throw /^\w+:\/\/[^/@]*:[^]*@/.test(text) ? holdsSecret() : malformed();
  return fromUrl(url);
}

function fromScpStyle(text: string): Address {
  if (/^[^@]*:.*@/.test(text)) throw holdsSecret();
  const [, user, name, path] = scpStyle.exec(text) ?? [];
  if (name === undefined || path === undefined) throw malformed();
  const host = name.toLowerCase();
  const url = `${user ?? 'git'}@${host}:${path}`;
  return { scheme: 'ssh', host, user, segments: checked(path.split('/')), url, shown: url };
}

function fromUrl(url: URL): Address {
  const scheme = schemes.find((name) => `${name}:` === url.protocol);
  if (url.password || url.username.length >= tokenLength) throw holdsSecret();
  const user = scheme === 'ssh' ? url.username : '';
  if (!scheme || !validLogin.test(`${user}@${url.hostname}`) || (scheme === 'file') !== (url.host === ''))
    throw malformed();

  let host = url.host.toLowerCase().replace(scheme === 'ssh' ? /:22$/ : scheme === 'oci' ? /:443$/ : '', '');
  if (scheme === 'oci' && /^(index\.)?docker\.io$/.test(host)) host = dockerHub;
  // Over HTTPS, the user name that a forge puts into its clone URLs is dropped. The credential has the one that counts.
  const shown = `${scheme}://${scheme === 'ssh' ? `${user || 'git'}@` : ''}${host}${url.pathname}`;
  const segments = checked(url.pathname.split('/').map(decoded));
  return { scheme, host, user: user || undefined, segments, url: shown + url.search, shown };
}

/** Decodes each run of escapes as a server would, and leaves a lone `%` as it is. */
const decoded = (segment: string) =>
  segment.replace(/(%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());

/** A server may take an encoded slash, a backslash or `;` for the end of a `..`, and so leave a prefix. */
function checked(segments: string[]): string[] {
  if (segments.some((segment) => /(^|[/\\])\.\.($|[/\\;])|\p{Cc}/u.test(segment)))
    throw invalid('has ".." or a control character in its path');
  return segments.filter((segment) => segment !== '' && segment !== '.');
}

/** The URL in the form that is safe to store and show. Throws if it is not valid, or holds a password. */
export const normalizeUrl = (url: string) => parseAddress(url).shown;

export const withoutDotGit = (segment: string) => segment.replace(/\.git$/, '');

/** Whether an address is the prefix or lies below it. `acme` does not cover `acme-labs`, and `.git` is optional. */
export function covers(prefix: Address, address: Address): boolean {
  return (
    prefix.scheme === address.scheme &&
    prefix.host === address.host &&
    (prefix.user === undefined || prefix.user === (address.user ?? 'git')) &&
    prefix.segments.every((segment, index) => withoutDotGit(segment) === withoutDotGit(address.segments[index] ?? '/'))
  );
}

/** Whether a URL is the prefix or lies below it, however each is spelled. Throws if one is not valid. */
export const isUnder = (url: string, prefix: string) => covers(parseAddress(prefix), parseAddress(url));
