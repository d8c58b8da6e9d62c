import { readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { HubClient } from '@flotilla/client';
import { Fault, isLoopback, listAt, mapAt, messageOf, readManifests, stringAt, type HubAddress } from '@flotilla/core';
import { defaultDataDir } from '../data-dir.ts';
import type { OutputFlags } from '../output/print.ts';
import { httpsFetch } from './https-fetch.ts';

/** The flags of every command that talks to a hub. */
export interface ClientFlags extends OutputFlags {
  kubeconfig?: string;
}

export interface Connection {
  client: HubClient;
  /** The default namespace, from the kubeconfig's context. */
  namespace: string;
  hub: HubAddress & { name: string; token: string };
}

/** Reads the hub's kubeconfig. $KUBECONFIG is ignored, because it points at a real cluster. */
export async function connect(
  { kubeconfig }: Pick<ClientFlags, 'kubeconfig'>,
  signal?: AbortSignal,
): Promise<Connection> {
  const file = kubeconfig ?? (process.env.FLOTILLA_KUBECONFIG || join(defaultDataDir, 'admin.kubeconfig'));
  const bytes = await readFile(file).catch((error: unknown) => {
    const advice =
      'Start a hub with flotilla hub, or point --kubeconfig or FLOTILLA_KUBECONFIG at its admin.kubeconfig.';
    throw new Fault('NotFound', `Cannot read the hub's kubeconfig: ${messageOf(error)}. ${advice}`);
  });
  const config = readManifests(bytes, file)[0]?.value;
  const entry = (type: string, name: string | undefined) =>
    mapAt(
      listAt(config, `${type}s`).find((item) => stringAt(item, 'name') === name),
      type,
    );
  const context = entry('context', stringAt(config, 'current-context'));
  const cluster = entry('cluster', stringAt(context, 'cluster'));
  const server = stringAt(cluster, 'server');
  const token = stringAt(entry('user', stringAt(context, 'user')), 'token');
  if (!server?.startsWith('https://') || !URL.canParse(server) || !token) {
    throw new Fault(
      'BadRequest',
      `The current context of ${file} has no https:// server or no token, so it is not a hub's kubeconfig.`,
    );
  }

  const [authorityData, authorityFile] = [
    stringAt(cluster, 'certificate-authority-data'),
    stringAt(cluster, 'certificate-authority'),
  ];
  const authority = authorityFile
    ? await readFile(resolve(dirname(file), authorityFile), 'utf8').catch((error: unknown) => {
        throw new Fault('NotFound', `${file} names a certificate-authority that cannot be read: ${messageOf(error)}`);
      })
    : authorityData && Buffer.from(authorityData, 'base64').toString();
  const [serverName, insecure] = [stringAt(cluster, 'tls-server-name'), cluster['insecure-skip-tls-verify'] === true];
  const proxyUrl = stringAt(cluster, 'proxy-url');
  const mayUseProxy =
    proxyUrl || ((process.env.HTTPS_PROXY || process.env.https_proxy) && !isLoopback(new URL(server)));
  const fetch = mayUseProxy
    ? (await import('./proxied-fetch.ts')).proxiedFetch({ server, authority, serverName, insecure }, proxyUrl)
    : // As with kubectl, what a kubeconfig trusts need not be a root.
      httpsFetch({
        ca: authority,
        allowPartialTrustChain: true,
        servername: serverName,
        rejectUnauthorized: !insecure,
      });
  return {
    client: new HubClient({
      server,
      token,
      fetch: (url, init) => fetch(url, { ...init, signal: init.signal ?? signal }),
    }),
    namespace: stringAt(context, 'namespace') || 'default',
    hub: { name: stringAt(context, 'cluster') ?? 'flotilla', server, authority, serverName, insecure, token },
  };
}
