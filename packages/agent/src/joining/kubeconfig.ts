import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
import { Fault, listAt, mapAt, messageOf, readManifests, stringAt, stringifyJson, type Json } from '@flotilla/core';
import type { User } from '@kubernetes/client-node';
import type { Credentials } from '../member/connection.ts';

/**
 * The user's own credentials for a cluster. This reads the files and runs the exec plugin that the kubeconfig names,
 * so it is for the command line, and never for the hub.
 */
export async function credentialsFrom(file: string, contextName: string | undefined): Promise<Credentials> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new Fault('BadRequest', `Cannot read the kubeconfig ${file}: ${messageOf(error)}`);
  });
  // The library's own YAML errors would quote the file, credentials included.
  const document = readManifests(bytes, file)[0]?.value ?? {};
  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new KubeConfig();
  try {
    config.loadFromString(stringifyJson(document), { onInvalidEntry: 'filter' });
  } catch {
    throw new Fault('BadRequest', `${file} is not a kubeconfig. Check that kubectl works with it.`);
  }
  config.makePathsAbsolute(dirname(resolve(file)));
  if (contextName) config.setCurrentContext(contextName);

  const cluster = config.getCurrentCluster();
  const user = config.getCurrentUser();
  if (!cluster || !user) {
    const contexts =
      config
        .getContexts()
        .map(({ name }) => name)
        .join(', ') || 'none';
    const what = config.currentContext ? `no complete context named ${config.currentContext}` : 'no current context';
    throw new Fault('BadRequest', `${file} has ${what}. Choose one with --cluster-context (it has: ${contexts}).`);
  }
  if (URL.parse(cluster.server)?.protocol !== 'https:') {
    throw new Fault(
      'BadRequest',
      `The server in ${file} must be an https:// URL, so that the cluster's token stays secret.`,
    );
  }

  const options: RequestOptions = {};
  const written = listAt(document, 'users').find((entry) => stringAt(entry, 'name') === user.name);
  try {
    config.users = [await asKubectlWould(user, written, dirname(resolve(file)))];
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    const cause = messageOf(error).trim();
    const hint = cause.endsWith('ENOENT') ? stringAt(written, 'user', 'exec', 'installHint') : undefined;
    const advice = hint ?? 'Check that kubectl works with the same kubeconfig.';
    throw new Fault('Unauthorized', `Cannot get the credentials of ${user.name} in ${file}: ${cause}\n${advice}`);
  }

  const text = (value: unknown) => (Buffer.isBuffer(value) || typeof value === 'string' ? value.toString() : undefined);
  const [cert, key] = [text(options.cert), text(options.key)];
  const basic: Record<string, string> = options.auth
    ? { authorization: `Basic ${Buffer.from(options.auth).toString('base64')}` }
    : {};
  return {
    server: cluster.server,
    certificateAuthority: text(options.ca),
    tlsServerName: cluster.tlsServerName,
    insecureSkipTlsVerify: cluster.skipTLSVerify || undefined,
    proxyUrl: cluster.proxyUrl,
    headers: {
      ...basic,
      ...Object.fromEntries(Object.entries(options.headers ?? {}).map(([name, value]) => [name, String(value)])),
    },
    clientCertificate: cert && key ? { cert, key } : undefined,
  };
}

/** Adds what the library leaves out: `tokenFile`, a plugin's path relative to the file, and KUBERNETES_EXEC_INFO. */
async function asKubectlWould(user: User, written: Json | undefined, directory: string): Promise<User> {
  const tokenFile = stringAt(written, 'user', 'tokenFile');
  if (tokenFile) return { ...user, token: (await readFile(resolve(directory, tokenFile), 'utf8')).trim() };

  const exec = mapAt(written, 'user', 'exec');
  const command = stringAt(exec, 'command');
  if (!command) return user;
  const info = { kind: 'ExecCredential', apiVersion: exec.apiVersion, spec: { interactive: false } };
  const env = [...listAt(exec, 'env'), { name: 'KUBERNETES_EXEC_INFO', value: stringifyJson(info) }];
  return {
    ...user,
    exec: { command: command.includes('/') ? resolve(directory, command) : command, args: listAt(exec, 'args'), env },
  };
}
