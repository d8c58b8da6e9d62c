import { execFile } from 'node:child_process';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { HubClient, type ClientOptions, type Fetch } from '@flotilla/client';
import { pollFor, readManifests, stringAt, type FieldPath } from '@flotilla/core';
import { Child, freePort, type LocalCluster } from '@flotilla/sandbox';
import { Agent, request } from 'undici';
import type { Endpoint } from '../greedy-clients.ts';
import { childNamed, usageOf, type Usage } from './usage.ts';

export const flotilla = fileURLToPath(new URL('../../dist/flotilla.js', import.meta.url));

/** The built command with its default settings: its own Redis, and its own agent. */
export class Hub {
  readonly client: HubClient;

  private constructor(
    private readonly relaunch: () => Promise<Child>,
    private child: Child,
    readonly kubeconfig: string,
    private readonly options: ClientOptions,
  ) {
    this.client = new HubClient(options);
  }

  /** Joins the clusters as a user would. */
  static async start(
    directory: string,
    clusters: LocalCluster[],
    nodeOptions = process.env.HUB_NODE_OPTIONS,
  ): Promise<Hub> {
    const [port, kubeconfig] = [await freePort(), join(directory, 'hub', 'admin.kubeconfig')];
    const relaunch = () => launch(directory, port, nodeOptions);
    const child = await relaunch();
    for (const cluster of clusters) {
      const args = ['join', cluster.name, '--cluster-kubeconfig', cluster.kubeconfig, '--kubeconfig', kubeconfig];
      await promisify(execFile)(process.execPath, [flotilla, ...args]);
    }
    return new Hub(relaunch, child, kubeconfig, await optionsFrom(kubeconfig));
  }

  /** Resolves once the hub knows everything in this namespace to be applied, and so has nothing left to do for it. */
  async settled(namespace: string): Promise<void> {
    const isSettled = async () =>
      (await this.client.status({ namespace })).templates.every(
        ({ placement, targets }) => placement === 'Scheduled' && targets.every(({ state }) => state === 'Applied'),
      );
    if (!(await pollFor(async () => (await isSettled()) || undefined, 120_000, 200)))
      throw new Error(`The hub did not settle ${namespace}`);
  }

  send(method: string, path: string, body?: string, type = 'application/json'): ReturnType<Fetch> {
    const { fetch, server, token } = this.options;
    return fetch(server + path, { method, body, headers: { authorization: `Bearer ${token}`, 'content-type': type } });
  }

  async read(path: string): Promise<string> {
    const reply = await this.send('GET', path);
    if (!reply.ok) throw new Error(`GET ${path}: ${await reply.text()}`);
    return reply.text();
  }

  endpoint(): Promise<Endpoint> {
    return endpointFrom(this.kubeconfig);
  }

  usage(): Record<'hub' | 'redis', Usage> {
    const { pid = 0 } = this.child;
    return { hub: usageOf(pid), redis: usageOf(childNamed(pid, 'redis-server')) };
  }

  /** Stops the hub and its Redis with SIGTERM, and waits for the exit. */
  async shutDown(): Promise<void> {
    this.child.signal('SIGTERM');
    await this.child.waitForSuccess();
  }

  /** Resolves once it serves again. */
  async startAgain(): Promise<void> {
    this.child = await this.relaunch();
  }

  stop(): Promise<void> {
    return this.child.stop();
  }
}

async function launch(directory: string, port: number, nodeOptions: string | undefined): Promise<Child> {
  const log = join(directory, 'hub.log');
  await rm(log, { force: true });
  const flags = ['--data-dir', join(directory, 'hub'), '--listen', `127.0.0.1:${port}`];
  const child = new Child({
    title: 'The hub',
    command: [process.execPath, flotilla, 'hub', ...flags],
    log,
    env: { FLOTILLA_REDIS: undefined, NODE_OPTIONS: nodeOptions },
  });
  await child.waitUntilReady(async () => (await readFile(log, 'utf8')).includes('is serving'));
  return child;
}

export async function clientFor(kubeconfig: string): Promise<HubClient> {
  return new HubClient(await optionsFrom(kubeconfig));
}

async function endpointFrom(kubeconfig: string): Promise<Endpoint> {
  const config = readManifests(await readFile(kubeconfig), kubeconfig)[0]?.value;
  const read = (...path: FieldPath) => stringAt(config, ...path) ?? '';
  return {
    server: read('clusters', 0, 'cluster', 'server'),
    token: read('users', 0, 'user', 'token'),
    certificateAuthority: atob(read('clusters', 0, 'cluster', 'certificate-authority-data')),
  };
}

/** Uses undici's `request`, like the direct apply. `fetch` would take CPU time from the hub and the members. */
async function optionsFrom(kubeconfig: string): Promise<ClientOptions> {
  const { server, token, certificateAuthority: ca } = await endpointFrom(kubeconfig);
  const dispatcher = new Agent({ connect: { ca } });
  const fetch: Fetch = async (url, init) => {
    const { statusCode: status, body } = await request(url, { ...init, dispatcher });
    return {
      status,
      ok: status < 300,
      text: () => body.text(),
      get body() {
        return Readable.toWeb(body);
      },
    };
  };
  return { server, token, fetch };
}
