import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { resolve } from 'node:path';
import { Fault, listAt, mapAt, stringAt, type Json, type JsonObject } from '@flotilla/core';
import type { KubeConfig, User } from '@kubernetes/client-node';
import type { Credentials, Headers } from '../member/dispatcher.ts';
import { runPlugin, type PluginContext } from './exec-plugin.ts';

/** The context's raw entries, and the kubeconfig's directory. */
type RawContext = Omit<PluginContext, 'certificateAuthority'> & { user: JsonObject };

const text = (value: unknown) => (Buffer.isBuffer(value) || typeof value === 'string' ? value.toString() : undefined);

/**
 * Gets the credentials of a kubeconfig's user. client-node reads certificates and runs an `auth-provider`. The rest is
 * done here: it supports neither `tokenFile` nor impersonated groups, and would hide an exec plugin's prompts.
 */
export async function signIn(
  config: KubeConfig,
  user: User,
  { directory, cluster, user: written }: RawContext,
): Promise<Pick<Credentials, 'certificateAuthority' | 'headers' | 'clientCertificate'>> {
  const impersonation = impersonationHeaders(written);
  const tokenFile = stringAt(written, 'tokenFile');
  const token = (tokenFile && (await readFile(resolve(directory, tokenFile), 'utf8')).trim()) || user.token;
  const options: RequestOptions = {};
  config.users = [{ ...user, token, exec: undefined }];
  await config.applyToHTTPSOptions(options);

  const certificateAuthority = text(options.ca);
  const bearer = text(Object.entries(options.headers ?? {}).find(([name]) => name === 'Authorization')?.[1]);
  const own = bearer ?? (options.auth ? `Basic ${Buffer.from(options.auth).toString('base64')}` : undefined);
  const provider = stringAt(written, 'auth-provider', 'name');
  if (provider && !own) throw new Error(`its auth-provider ${provider} gave no token.`);
  // As with kubectl, a plugin runs only if the entry has no credential of its own.
  const needsPlugin = written.exec && !own && !options.cert;
  const plugin = needsPlugin
    ? await runPlugin(mapAt(written, 'exec'), { directory, cluster, certificateAuthority })
    : {};
  const { cert = text(options.cert), key = text(options.key) } = plugin;
  if (cert && !key) throw new Fault('BadRequest', 'it has a client certificate, but no key for it.');

  const Authorization = plugin.token ? `Bearer ${plugin.token}` : own;
  return {
    certificateAuthority,
    headers: { ...(Authorization && { Authorization }), ...impersonation },
    clientCertificate: cert && key ? { cert, key } : undefined,
  };
}

/** Node sends each character of a header as one byte, and the API server reads UTF-8. */
const headerValues = (values: Json[]) =>
  values.flatMap((value) => (typeof value === 'string' && value !== '' ? Buffer.from(value).toString('latin1') : []));

function impersonationHeaders(user: JsonObject): Headers {
  const extras = mapAt(user, 'as-user-extra');
  const wanted: [string, Json[]][] = [
    ['User', [user.as ?? '']],
    ['Uid', [user['as-uid'] ?? '']],
    ['Group', listAt(user, 'as-groups')],
    ...Object.keys(extras).map((key): [string, Json[]] => [`Extra-${escapeKey(key)}`, listAt(extras, key)]),
  ];
  const headers = Object.fromEntries(
    wanted
      .map(([name, values]) => [`Impersonate-${name}`, headerValues(values)] as const)
      .filter(([, values]) => values.length > 0),
  );
  if (headers['Impersonate-User'] || Object.keys(headers).length === 0) return headers;
  throw new Fault('BadRequest', 'as-groups, as-uid and as-user-extra need a user to act as. Name one with `as`.');
}

/** A header name cannot contain parentheses, which `encodeURIComponent` does not escape. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}
