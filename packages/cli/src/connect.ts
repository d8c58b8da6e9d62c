import { readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { HubClient } from '@flotilla/client';
import { Fault, listAt, mapAt, messageOf, readManifests, stringAt } from '@flotilla/core';
import { defaultDataDir, type ClientFlags } from './flags.ts';
import { httpsFetch } from './https-fetch.ts';

export interface Connection {
  client: HubClient;
  /** The kubeconfig's. */
  namespace: string;
}

/** KUBECONFIG is never read: it points at a real cluster. */
export async function connect({ kubeconfig }: Pick<ClientFlags, 'kubeconfig'>): Promise<Connection> {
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
  if (!server?.startsWith('https://') || !token) {
    throw new Fault(
      'BadRequest',
      `The current context of ${file} has no https:// server or no token, so it is not a hub's kubeconfig.`,
    );
  }

  const [authorityData, authorityFile] = [
    stringAt(cluster, 'certificate-authority-data'),
    stringAt(cluster, 'certificate-authority'),
  ];
  const fetch = httpsFetch({
    ca: authorityFile
      ? await readFile(resolve(dirname(file), authorityFile)).catch((error: unknown) => {
          throw new Fault('NotFound', `${file} names a certificate-authority that cannot be read: ${messageOf(error)}`);
        })
      : authorityData && Buffer.from(authorityData, 'base64'),
    servername: stringAt(cluster, 'tls-server-name'),
    rejectUnauthorized: cluster['insecure-skip-tls-verify'] !== true,
  });
  const client = new HubClient({ server, token, fetch });
  return { client, namespace: stringAt(context, 'namespace') || 'default' };
}
