import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { Fault, listAt, mapAt, messageOf, readManifests, stringAt, type Json, type JsonObject } from '@flotilla/core';
import type { Credentials } from '../member/dispatcher.ts';
import { inlineOrFile } from './files.ts';
import { signIn } from './user.ts';

/**
 * The user's own credentials for a cluster. This reads the files and runs the exec plugin that the kubeconfig names,
 * so it is for the command line, and never for the hub.
 */
export async function credentialsFrom(file: string, contextName: string | undefined): Promise<Credentials> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new Fault('BadRequest', `Cannot read the kubeconfig ${file}: ${messageOf(error)}`);
  });
  const { cluster, user, userName } = chooseContext(readManifests(bytes, file)[0]?.value, file, contextName);
  const server = serverOf(cluster, user, file);
  const directory = dirname(resolve(file));
  try {
    const certificateAuthority = await inlineOrFile(cluster, 'certificate-authority', directory);
    return {
      server,
      certificateAuthority,
      tlsServerName: stringAt(cluster, 'tls-server-name') || undefined,
      insecureSkipTlsVerify: cluster['insecure-skip-tls-verify'] === true || undefined,
      proxyUrl: stringAt(cluster, 'proxy-url') || undefined,
      ...(await signIn(user, { directory, cluster, certificateAuthority })),
    };
  } catch (error) {
    const advice = error instanceof Fault ? '' : '\nCheck that kubectl works with the same kubeconfig.';
    const cause = messageOf(error).trim();
    throw new Fault('Unauthorized', `Cannot get the credentials of ${userName} in ${file}: ${cause}${advice}`);
  }
}

function chooseContext(config: Json | undefined, file: string, contextName: string | undefined) {
  const entry = (type: string, name: string | undefined) => {
    const found = listAt(config, `${type}s`).find((item) => stringAt(item, 'name') === name);
    return found === undefined ? undefined : mapAt(found, type);
  };
  const name = contextName || stringAt(config, 'current-context');
  const context = entry('context', name);
  const userName = stringAt(context, 'user');
  const cluster = entry('cluster', stringAt(context, 'cluster'));
  // A context needs no user, where something in front of the server signs its requests.
  const user = userName ? entry('user', userName) : {};
  if (cluster && user) return { cluster, user, userName: userName || 'the context' };

  const contexts = listAt(config, 'contexts').flatMap((item) => stringAt(item, 'name') ?? []);
  const what = name ? `no complete context named ${name}` : 'no current context';
  throw new Fault(
    'BadRequest',
    `${file} has ${what}. Choose one with --cluster-context (it has: ${contexts.join(', ') || 'none'}).`,
  );
}

/** kubectl takes `host:port` for HTTPS if the kubeconfig has a certificate, or says to check none. */
function serverOf(cluster: JsonObject, user: JsonObject, file: string): string {
  const written = stringAt(cluster, 'server') ?? '';
  const isTls = Object.entries({ ...cluster, ...user }).some(
    ([key, value]) => value && /^(certificate-authority|client-certificate|insecure-skip-tls-verify)/.test(key),
  );
  const server = isTls && !written.includes('://') ? `https://${written}` : written;
  if (URL.parse(server)?.protocol === 'https:') return server.replace(/\/$/, '');
  throw new Fault(
    'BadRequest',
    `The server in ${file} must be an https:// URL, so that the cluster's token stays secret.`,
  );
}
