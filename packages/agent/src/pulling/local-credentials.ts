import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { dnsLabel, Fault, messageOf, parseAs } from '@flotilla/core';
import { credentialsFrom } from '../kubeconfig/kubeconfig.ts';
import type { Credentials, Headers } from '../member/dispatcher.ts';

/** Where a pull agent finds its cluster: in a kubeconfig if one is given, else in its pod. */
export interface LocalCluster {
  clusterKubeconfig?: string;
  clusterContext?: string;
  serviceAccountDir?: string;
  /** The only namespaces in which to write and watch. */
  namespace?: string[];
}

const usualAccountDir = '/var/run/secrets/kubernetes.io/serviceaccount';
const rereadMs = { usually: 60_000, afterRefusal: 1000 };

async function podCredentials(directory = usualAccountDir): Promise<Credentials> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (!host) {
    throw new Fault(
      'BadRequest',
      'This is not a pod: KUBERNETES_SERVICE_HOST is not set. Outside the cluster, give --cluster-kubeconfig FILE.',
    );
  }
  const read = (name: string) =>
    readFile(join(directory, name), 'utf8').catch((error: unknown) => {
      const advice = 'Set automountServiceAccountToken on the pod, or give --cluster-kubeconfig FILE.';
      throw new Fault('BadRequest', `Cannot read the pod's service account: ${messageOf(error)}. ${advice}`);
    });
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    certificateAuthority: await read('ca.crt'),
    headers: { Authorization: `Bearer ${(await read('token')).trim()}` },
  };
}

/** Tokens from files and plugins expire, so they are read again each minute, and soon after a 401. */
export async function localCredentials(local: LocalCluster, onError: (error: unknown) => void): Promise<Credentials> {
  const namespaces = local.namespace?.map((name) => parseAs(dnsLabel(), name, `The namespace ${name}`));
  const read = () =>
    local.clusterKubeconfig === undefined
      ? podCredentials(local.serviceAccountDir)
      : credentialsFrom(local.clusterKubeconfig, local.clusterContext);
  const { headers = {}, ...endpoint } = await read();
  let latest = Promise.resolve(headers);
  let [readAt, keepMs] = [performance.now(), rereadMs.usually];

  const reread = async (last: Promise<Headers>) => {
    try {
      const now = await read();
      // One cluster's token is never sent to another.
      if (now.server !== endpoint.server) throw new Error(`They are now for ${now.server}. Restart the agent`);
      return now.headers ?? {};
    } catch (error) {
      onError(error);
      return last;
    }
  };
  const renewal = {
    headers: () => {
      if (performance.now() - readAt < keepMs) return latest;
      [readAt, keepMs] = [performance.now(), rereadMs.usually];
      return (latest = reread(latest));
    },
    refused: () => void (keepMs = rereadMs.afterRefusal),
  };
  return { ...endpoint, renewal, namespaces, ignoresProxyVariables: true };
}

/** The namespace of the agent's pod. Undefined if the agent uses a kubeconfig, or the namespace cannot be read. */
export async function podNamespaceOf(local: LocalCluster): Promise<string | undefined> {
  if (local.clusterKubeconfig !== undefined) return undefined;
  const text = await readFile(join(local.serviceAccountDir ?? usualAccountDir, 'namespace'), 'utf8').catch(() => '');
  return text.trim() || undefined;
}
