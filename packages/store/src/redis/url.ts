import { resolve } from 'node:path';
import { Fault } from '@flotilla/core';

export interface Endpoint {
  host: string;
  port: number;
}

export const formatEndpoint = ({ host, port }: Endpoint): string => `${host}:${port}`;

export interface Login {
  username?: string;
  password?: string;
}

/** Paths of PEM files, and the name to expect in the server's certificate. */
export type TlsSettings = Partial<Record<'ca' | 'cert' | 'key' | 'servername', string>>;

export interface RedisUrl {
  /** The URL without its passwords and options. */
  shown: string;
  /** The one server, the sentinels, or some nodes of a Redis Cluster. */
  endpoints: [Endpoint, ...Endpoint[]];
  login: Login;
  db: number;
  tls?: TlsSettings;
  sentinel?: { master: string; login: Login };
  cluster?: true;
}

const fileOptions = ['ca', 'cert', 'key'];
const tlsOptions = [...fileOptions, 'servername'];
const sentinelOptions = ['sentinelUsername', 'sentinelPassword'];

/** `URL` cannot read a list of hosts. */
const shape = /^(rediss?)(\+sentinel|\+cluster)?:\/\/(?:([^/?#]*)@)?([^/?#@]+)(?:\/([^?#@]*))?(?:\?([^#]*))?$/i;

/** The message never quotes the URL, since a password could be anywhere in a malformed URL. */
function malformed(): Fault {
  return new Fault(
    'BadRequest',
    'The Redis URL must look like redis://[user:password@]host:port[/database], ' +
      'redis+cluster://[user:password@]host:port,host:port or ' +
      'redis+sentinel://[user:password@]host:port,host:port/master[/database], with rediss for TLS. ' +
      'Percent-encode special characters in a password.',
  );
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw malformed();
  }
}

function toEndpoint(text: string, defaultPort: number): Endpoint {
  const url = URL.parse(`redis://${text}`);
  if (!url?.hostname) throw malformed();
  return { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || defaultPort) };
}

function toLogin(text: string): Login {
  const [username = '', ...password] = text.split(':');
  return { username: decode(username) || undefined, password: decode(password.join(':')) || undefined };
}

function toOptions(query: string, known: string[]): Partial<Record<string, string>> {
  // In a password or a path, a plus is a plus.
  const options = new URLSearchParams(query.replaceAll('+', '%2B'));
  if ([...options.keys()].every((name) => known.includes(name))) return Object.fromEntries(options);
  throw new Fault(
    'BadRequest',
    `The Redis URL has an option that it cannot take. rediss takes ${tlsOptions.join(', ')}; +sentinel takes ${sentinelOptions.join(', ')}.`,
  );
}

export function parseRedisUrl(url: string): RedisUrl {
  const [, scheme, via = '', login = '', hosts = '', path = '', query = ''] = shape.exec(url) ?? [];
  const steps = path.split('/').filter(Boolean);
  const [viaSentinel, isCluster] = ['+sentinel', '+cluster'].map((name) => via.toLowerCase() === name);
  const master = viaSentinel && decode(steps.shift() ?? '');
  const [first = '', ...others] = hosts.split(',');
  const db = steps.join('/');
  if (!scheme || !/^\d*$/.test(db) || (viaSentinel && !master) || (!via && others.length > 0)) throw malformed();
  if (isCluster && Number(db) !== 0) throw new Fault('BadRequest', 'A Redis Cluster has only database 0.');

  const isTls = scheme.toLowerCase() === 'rediss';
  const known = [...(isTls ? tlsOptions : []), ...(master ? sentinelOptions : [])];
  const { sentinelUsername, sentinelPassword, ...tls } = toOptions(query, known);
  if (!tls.cert !== !tls.key) throw new Fault('BadRequest', 'The Redis URL needs both cert and key, or neither.');
  const endpointOf = (text: string) => toEndpoint(text, master ? 26379 : 6379);
  return {
    shown: `${scheme}${via}://${hosts}${path && `/${path}`}`,
    endpoints: [endpointOf(first), ...others.map(endpointOf)],
    login: toLogin(login),
    db: Number(db),
    tls: isTls ? tls : undefined,
    sentinel: master ? { master, login: { username: sentinelUsername, password: sentinelPassword } } : undefined,
    cluster: isCluster || undefined,
  };
}

/** The address without its password. */
export function describeRedis(url: string): string {
  return parseRedisUrl(url).shown;
}

/** The same URL for a process in another working directory. */
export function withAbsolutePaths(url: string): string {
  const fileOption = new RegExp(`(?<=\\?(?:.*&)?(?:${fileOptions.join('|')})=)[^&]+`, 'g');
  return url.replace(fileOption, (path) => encodeURIComponent(resolve(decode(path))).replaceAll('%2F', '/'));
}
