import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { Fault, listAt, mapAt, messageOf, readManifests, stringAt, stringifyJson, type Json } from '@flotilla/core';
import type { Cluster, KubeConfig, User } from '@kubernetes/client-node';
import type { Credentials } from '../member/dispatcher.ts';
import { signIn } from './user.ts';

/**
 * Loads the user's own credentials for a cluster. This reads the files and runs the exec plugin that the kubeconfig
 * names, so it is for the command line and pull agents, and never for the hub.
 */
export async function credentialsFrom(file: string, contextName: string | undefined): Promise<Credentials> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new Fault('BadRequest', `Cannot read the kubeconfig ${file}: ${messageOf(error)}`);
  });
  // client-node's own YAML errors would quote the file, credentials included.
  const document = readManifests(bytes, file)[0]?.value ?? {};
  const directory = dirname(resolve(file));
  const config = await load(document, file);
  config.makePathsAbsolute(directory);
  if (contextName) config.setCurrentContext(contextName);

  const { cluster, user } = currentOf(config, file);
  const server = serverOf(cluster, user, file);
  const written = { cluster: entryOf(document, 'cluster', cluster.name), user: entryOf(document, 'user', user.name) };
  config.loadFromClusterAndUser({ ...cluster, server, proxyUrl: undefined }, user);
  try {
    return {
      server,
      tlsServerName: cluster.tlsServerName || undefined,
      insecureSkipTlsVerify: cluster.skipTLSVerify || undefined,
      proxyUrl: cluster.proxyUrl || undefined,
      ...(await signIn(config, user, { directory, ...written })),
    };
  } catch (error) {
    const advice = error instanceof Fault ? '' : '\nCheck that kubectl works with the same kubeconfig.';
    const cause = messageOf(error).trim();
    throw new Fault('Unauthorized', `Cannot get the credentials of ${user.name} in ${file}: ${cause}${advice}`);
  }
}

async function load(document: Json, file: string): Promise<KubeConfig> {
  const library = await import('@kubernetes/client-node');
  const config = new library.KubeConfig();
  try {
    config.loadFromString(stringifyJson(document), { onInvalidEntry: 'filter' });
  } catch {
    throw new Fault('BadRequest', `${file} is not a kubeconfig. Check that kubectl works with it.`);
  }
  return config;
}

/** A raw kubeconfig entry, including the fields that client-node drops. */
function entryOf(document: Json, type: 'cluster' | 'user', name: string) {
  const entry = listAt(document, `${type}s`).find((item) => stringAt(item, 'name') === name);
  return mapAt(entry, type);
}

function currentOf(config: KubeConfig, file: string): { cluster: Cluster; user: User } {
  const cluster = config.getCurrentCluster();
  // A context needs no user if a proxy in front of the server authenticates the requests.
  const user = config.getContextObject(config.currentContext)?.user ? config.getCurrentUser() : { name: 'the context' };
  if (cluster && user) return { cluster, user };

  const contexts = config.getContexts().map(({ name }) => name);
  const what = config.currentContext ? `no complete context named ${config.currentContext}` : 'no current context';
  throw new Fault(
    'BadRequest',
    `${file} has ${what}. Choose one with --cluster-context (it has: ${contexts.join(', ') || 'none'}).`,
  );
}

/** kubectl treats `host:port` as HTTPS if the kubeconfig has a certificate, or skips verification. */
function serverOf({ server, caData, caFile, skipTLSVerify }: Cluster, user: User, file: string): string {
  const isTls = [caData, caFile, skipTLSVerify, user.certData, user.certFile].some(Boolean);
  // client-node has stripped a trailing slash, even from `https://`.
  const url = isTls && !/^\w+:\//.test(server) ? `https://${server}` : server;
  if (URL.parse(url)?.protocol === 'https:') return url;
  throw new Fault(
    'BadRequest',
    `The server in ${file} must be an https:// URL, so that the cluster's token stays secret.`,
  );
}
