import type { RequestOptions } from 'node:https';
import { Fault, listAt, mapAt, stringAt, type Json, type JsonObject } from '@flotilla/core';
import type { Credentials, Headers } from '../member/dispatcher.ts';
import { runPlugin, type PluginContext } from './exec-plugin.ts';
import { fileAt, inlineOrFile } from './files.ts';

type SignIn = Pick<Credentials, 'headers' | 'clientCertificate'>;

/** What a kubeconfig's `user` presents. As with kubectl, a plugin runs only if the entry has no credential of its own. */
export async function signIn(user: JsonObject, context: PluginContext): Promise<SignIn> {
  const impersonation = impersonationHeaders(user);
  const { directory } = context;
  const written = {
    token: (await fileAt(user, 'tokenFile', directory))?.trim() || stringAt(user, 'token'),
    cert: await inlineOrFile(user, 'client-certificate', directory),
    key: await inlineOrFile(user, 'client-key', directory),
  };
  const username = stringAt(user, 'username');
  const needsPlugin = user.exec && !written.token && !written.cert && !username;
  const { token, cert, key } = needsPlugin ? await runPlugin(mapAt(user, 'exec'), context) : written;
  if (cert && !key) throw new Fault('BadRequest', 'it has a client certificate, but no key for it.');

  const basic = username && Buffer.from(`${username}:${stringAt(user, 'password') ?? ''}`).toString('base64');
  const Authorization = token ? `Bearer ${token}` : basic ? `Basic ${basic}` : await fromAuthProvider(user);
  return {
    headers: { ...(Authorization && { Authorization }), ...impersonation },
    clientCertificate: cert && key ? { cert, key } : undefined,
  };
}

/** `auth-provider`, which came before exec plugins. */
async function fromAuthProvider({ 'auth-provider': authProvider }: JsonObject): Promise<string | undefined> {
  if (!authProvider) return undefined;
  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: 'cluster', server: 'https://', skipTLSVerify: false },
    { name: 'user', authProvider },
  );
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const header = Object.entries(options.headers ?? {}).find(([name]) => name === 'Authorization')?.[1];
  if (typeof header === 'string') return header;
  throw new Error(`its auth-provider ${stringAt(authProvider, 'name') ?? ''} gave no token.`);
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

/** A header's name can hold no parentheses, which `encodeURIComponent` leaves. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}
