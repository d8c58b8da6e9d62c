import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { HubClient } from '@flotilla/client';
import { pollFor, readManifests, stringAt, type FieldPath } from '@flotilla/core';
import { Child, freePort, type LocalCluster } from '@flotilla/sandbox';
import { Agent, fetch } from 'undici';

const flotilla = fileURLToPath(new URL('../../dist/flotilla.js', import.meta.url));

export interface Hub {
  client: HubClient;
  /** Resolves once the hub knows everything in this namespace to be applied, and so has nothing left to do for it. */
  settled(namespace: string): Promise<void>;
  stop(): Promise<void>;
}

/** Runs the built command with its default settings, and joins the clusters as a user would. */
export async function startHub(directory: string, clusters: LocalCluster[]): Promise<Hub> {
  const dataDir = join(directory, 'hub');
  const kubeconfig = join(dataDir, 'admin.kubeconfig');
  const child = new Child({
    title: 'The hub',
    command: [process.execPath, flotilla, 'hub', '--data-dir', dataDir, '--listen', `127.0.0.1:${await freePort()}`],
    log: join(directory, 'hub.log'),
    env: { FLOTILLA_REDIS: undefined },
  });
  await child.becomes(async () => existsSync(kubeconfig));
  for (const cluster of clusters) {
    const args = ['join', cluster.name, '--cluster-kubeconfig', cluster.kubeconfig, '--kubeconfig', kubeconfig];
    await promisify(execFile)(process.execPath, [flotilla, ...args]);
  }

  const client = await clientFor(kubeconfig);
  const isSettled = async (namespace: string) =>
    (await client.status({ namespace })).templates.every(
      ({ placement, targets }) => placement === 'Scheduled' && targets.every(({ state }) => state === 'Applied'),
    );
  return {
    client,
    async settled(namespace) {
      if (!(await pollFor(async () => (await isSettled(namespace)) || undefined, 60_000, 100)))
        throw new Error(`The hub did not settle ${namespace}`);
    },
    stop: () => child.stop(),
  };
}

async function clientFor(kubeconfig: string): Promise<HubClient> {
  const config = readManifests(await readFile(kubeconfig), kubeconfig)[0]?.value;
  const read = (...path: FieldPath) => stringAt(config, ...path) ?? '';
  const dispatcher = new Agent({ connect: { ca: atob(read('clusters', 0, 'cluster', 'certificate-authority-data')) } });
  return new HubClient({
    server: read('clusters', 0, 'cluster', 'server'),
    token: read('users', 0, 'user', 'token'),
    fetch: (url, init) => fetch(url, { ...init, dispatcher }),
  });
}
