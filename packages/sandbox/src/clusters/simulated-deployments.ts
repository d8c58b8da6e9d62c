import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { listAt, Loop, numberAt, parseJson, stringAt, stringifyJson, type Json } from '@flotilla/core';
import type { LocalCluster } from './cluster.ts';

type Access = Pick<LocalCluster, 'server' | 'certificateAuthority' | 'token'>;

async function call({ server, certificateAuthority, token }: Access, path: string, patch?: Json): Promise<Json> {
  const sent = request(server + path, {
    method: patch ? 'PATCH' : 'GET',
    ca: certificateAuthority,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/merge-patch+json' },
    signal: AbortSignal.timeout(5000),
  });
  const answer = new Promise<IncomingMessage>((resolve, reject) => sent.on('response', resolve).on('error', reject));
  sent.end(patch && stringifyJson(patch));
  return parseJson(await text(await answer));
}

function statusFor(deployment: Json): Json {
  const bad = listAt(deployment, 'spec', 'template', 'spec', 'containers')
    .map((container) => stringAt(container, 'image'))
    .find((image) => image?.endsWith(':bad'));
  const replicas = numberAt(deployment, 'spec', 'replicas') ?? 1;
  const ready = bad ? 0 : replicas;
  const told = { status: bad ? 'False' : 'True', message: bad ? `Simulated: ${bad} never starts` : 'Simulated' };
  return {
    observedGeneration: numberAt(deployment, 'metadata', 'generation'),
    replicas,
    updatedReplicas: replicas,
    readyReplicas: ready,
    availableReplicas: ready,
    conditions: [
      { type: 'Available', reason: bad ? 'MinimumReplicasUnavailable' : 'MinimumReplicasAvailable', ...told },
      { type: 'Progressing', reason: bad ? 'ProgressDeadlineExceeded' : 'NewReplicaSetAvailable', ...told },
    ],
  };
}

/**
 * Stands in for the controllers and nodes that a local cluster lacks, by writing each Deployment's status: healthy, or
 * past its progress deadline if an image has the tag `bad`.
 */
export function simulateDeployments(
  cluster: Access,
  { namespace, everyMs = 500 }: { namespace?: string; everyMs?: number } = {},
): { stop(): Promise<void> } {
  const pathIn = (name: string | undefined) => `/apis/apps/v1/${name ? `namespaces/${name}/` : ''}deployments`;
  const pass = async () => {
    for (const one of listAt(await call(cluster, pathIn(namespace)), 'items')) {
      if (numberAt(one, 'status', 'observedGeneration') === numberAt(one, 'metadata', 'generation')) continue;
      const path = `${pathIn(stringAt(one, 'metadata', 'namespace'))}/${stringAt(one, 'metadata', 'name')}/status`;
      await call(cluster, path, { status: statusFor(one) });
    }
  };
  // A cluster that is away is tried again, as a controller would.
  const loop = new Loop(pass, { everyMs, onError: () => {} });
  loop.wake();
  return { stop: () => loop.stop() };
}
