import { kinds, messageOf, pathOf, stringAt } from '@flotilla/core';
import type { Heartbeat } from '@flotilla/store';
import { hasStatus, type MemberConnection, type Requester } from './connection.ts';

export type ProbeResult = Pick<Heartbeat, 'ready' | 'reason' | 'message' | 'kubernetesVersion'> & {
  /** The member accepts this agent's requests, though it may not be ready. */
  reachable: boolean;
};

const timeoutMs = 5000;

/** @param clusterUid The cluster that a pull agent enrolled. The agent's credentials could later lead to another. */
export async function probe(
  connection: MemberConnection,
  last: ProbeResult | undefined,
  clusterUid?: string,
): Promise<ProbeResult> {
  const get = (path: string) => connection.send({ method: 'GET', path, timeoutMs, urgent: true });
  try {
    if (clusterUid && !last?.reachable && (await readClusterUid(connection)) !== clusterUid) {
      const message = 'The agent now reaches another cluster; if it was rebuilt, join it again with --replace';
      return { ready: false, reachable: false, reason: 'WrongCluster', message };
    }
    await get('/readyz');
    const kubernetesVersion = last?.ready ? last.kubernetesVersion : stringAt(await get('/version'), 'gitVersion');
    return { ready: true, reachable: true, reason: 'ClusterReady', message: 'The cluster is ready', kubernetesVersion };
  } catch (error) {
    const down = { ready: false, kubernetesVersion: last?.kubernetesVersion };
    if (hasStatus(error, 0))
      return { ...down, reachable: false, reason: 'ClusterNotReachable', message: messageOf(error) };
    if (hasStatus(error, 401)) {
      const message = clusterUid
        ? "The cluster refuses its agent's credentials"
        : 'The cluster refuses the service account; run flotilla join for it again';
      return { ...down, reachable: false, reason: 'Unauthorized', message };
    }
    // A pull agent writes only after it has confirmed the cluster's identity.
    const reachable = !clusterUid || Boolean(last?.reachable);
    if (hasStatus(error, 502) && error.details.foreignStatus)
      return { ...down, reachable, reason: 'ClusterNotReady', message: error.message };
    const message = hasStatus(error, 403, 404)
      ? `The API server is not ready, or its /readyz is blocked: the answer is HTTP ${error.status}`
      : 'The API server says that it is not ready';
    return { ...down, reachable, reason: 'ClusterNotReady', message };
  }
}

/** The UID of kube-system, which identifies a cluster. */
export async function readClusterUid(connection: Requester): Promise<string | undefined> {
  const path = pathOf(kinds.namespace, { name: 'kube-system' });
  return stringAt(await connection.send({ method: 'GET', path, timeoutMs, urgent: true }), 'metadata', 'uid');
}
