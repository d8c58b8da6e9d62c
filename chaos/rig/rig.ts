import { execFile } from 'node:child_process';
import { cp, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { HubClient } from '@flotilla/client';
import { findPrograms, freePort, runWorkloads, startFleet, type Fleet, type LocalCluster } from '@flotilla/sandbox';
import { clientFor } from '../../bench/rig/hub.ts';
import { clusterNames, distantCluster, pullCluster } from '../changes/application.ts';
import type { Targets } from '../faults/inject.ts';
import { BusyAgent } from './agent.ts';
import { applyCommand, type Apply } from './command.ts';
import { Link } from './link.ts';
import { ClusterQueue } from './queues.ts';
import { Service } from './service.ts';
import { storageFlags } from './storage.ts';

export interface Rig {
  fleet: Fleet;
  hubs: HubClient[];
  applyCommands: Apply[];
  services: Service[];
  targets: Targets & Record<'agent' | 'pull agent', BusyAgent[]>;
}

interface RigContext {
  directory: string;
  /** The path of the built command. */
  program: string;
  redisPort: number;
}

/** A hub or an agent. Each has its own data folder, and its own link to Redis. */
interface Node {
  service: Service;
  link: Link;
  folder: string;
  /** Where a hub listens. */
  port: number;
}

const redisUrlOf = ({ port }: Link) => `redis://127.0.0.1:${port}`;
const kubeconfigOf = ({ folder }: Node) => join(folder, 'admin.kubeconfig');

async function startRedis({ directory, redisPort }: RigContext, program: string): Promise<Service> {
  const dir = join(directory, 'redis');
  await mkdir(dir);
  const settings = { bind: '127.0.0.1', port: `${redisPort}`, dir, appendonly: 'yes', appendfsync: 'always', save: '' };
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  const redis = new Service('redis', [program, ...flags], 'Ready to accept connections', directory);
  await redis.start();
  return redis;
}

/** @param first The hub whose key and certificate authority it shares. */
async function startNode(context: RigContext, role: 'hub' | 'agent', number: number, first?: Node): Promise<Node> {
  const name = `${role}${number}`;
  const folder = join(context.directory, name);
  const link = await Link.open(`${name} to Redis`, context.redisPort);
  if (first) {
    await cp(first.folder, folder, { recursive: true });
    await copyReplacing(join(first.folder, 'hub.json'), join(folder, 'hub.json'), first.link.port, link.port);
  }
  const command = [process.execPath, context.program, role, '--data-dir', folder, '--log-level', 'debug'];
  const port = await freePort();
  if (role === 'hub') command.push('--no-agents', '--redis', redisUrlOf(link), '--listen', `127.0.0.1:${port}`);
  const service = new Service(name, command, role === 'hub' ? 'The hub is serving' : 'is running', context.directory);
  await service.start();
  return { service, link, folder, port };
}

async function copyReplacing(from: string, to: string, port: number, newPort: number): Promise<void> {
  const text = await readFile(from, 'utf8');
  await writeFile(to, text.replaceAll(`127.0.0.1:${port}`, `127.0.0.1:${newPort}`), { mode: 0o600 });
}

/** A link to the member, and a kubeconfig that leads through it. */
async function linkTo({ name, server, kubeconfig }: LocalCluster) {
  const port = Number(new URL(server).port);
  const link = await Link.open(`agents to ${name}`, port);
  const linked = `${kubeconfig}.linked`;
  await copyReplacing(kubeconfig, linked, port, link.port);
  return { link, linked };
}

function runJoin({ program }: RigContext, hub: Node, name: string, ...flags: string[]) {
  const common = ['--label', `name=${name}`, '--kubeconfig', kubeconfigOf(hub)];
  return promisify(execFile)(process.execPath, [program, 'join', name, ...common, ...flags]);
}

/** Starts an agent for the pull cluster. It reaches Redis through its link to the hub. */
async function startPullAgent(context: RigContext, hub: Node, first: Node, config: string, kubeconfig: string) {
  const name = `pull-agent-of-${hub.service.name}`;
  const link = await Link.open(`${name} to Redis`, hub.port);
  const own = join(context.directory, `${name}.yaml`);
  await copyReplacing(config, own, first.port, link.port);
  const flags = ['--config', own, '--cluster-kubeconfig', kubeconfig, '--log-level', 'debug'];
  const service = new Service(
    name,
    [process.execPath, context.program, 'agent', ...flags],
    'is running',
    context.directory,
  );
  await service.start();
  return { service, link };
}

/** Joins the member so that all the agents' requests pass through a link. In pull mode it gets an agent for each hub. */
async function joinMember(context: RigContext, first: Node, hubs: Node[], cluster: LocalCluster) {
  const { link, linked } = await linkTo(cluster);
  if (cluster.name !== pullCluster) {
    await runJoin(context, first, cluster.name, '--cluster-kubeconfig', linked);
    if (cluster.name === distantCluster) link.roundTripMs = 100;
    return { link, agents: [] };
  }
  const config = join(context.directory, `${cluster.name}.agent.yaml`);
  await runJoin(context, first, cluster.name, '--mode', 'pull', '--out', config);
  return { link, agents: await Promise.all(hubs.map((hub) => startPullAgent(context, hub, first, config, linked))) };
}

async function startControlPlane(context: RigContext, redisProgram: string) {
  const redis = await startRedis(context, redisProgram);
  const first = await startNode(context, 'hub', 1);
  const [second, ...agents] = await Promise.all([
    startNode(context, 'hub', 2, first),
    startNode(context, 'agent', 1, first),
    startNode(context, 'agent', 2, first),
  ]);
  return { redis, first, hubs: [first, second], agents };
}

/**
 * Three members with real workload controllers and simulated kubelets, two hubs and two agents on one Redis, and two
 * pull agents. None of it outlives this process.
 */
export async function startRig(directory: string, program: string): Promise<Rig> {
  const programs = await findPrograms(['redis-server', 'etcd', 'kube-apiserver', 'kube-controller-manager'], {
    onInstall: (packages) => console.error(`Installing ${packages.join(', ')} from conda-forge...`),
  });
  const context = { directory, program, redisPort: await freePort() };
  const [fleet, { redis, first, hubs, agents }] = await Promise.all([
    startFleet({ names: clusterNames, directory, flags: storageFlags }),
    startControlPlane(context, programs['redis-server']),
  ]);
  const [joined] = await Promise.all([
    Promise.all(fleet.clusters.map((cluster) => joinMember(context, first, hubs, cluster))),
    Promise.all(fleet.clusters.map((cluster) => runWorkloads(cluster))),
  ]);
  const pullAgents = joined.flatMap((member) => member.agents);
  const jobs = join(directory, 'releases');
  await mkdir(jobs);
  const nodes = [...hubs, ...agents, ...pullAgents];
  const queues = await ClusterQueue.openAll(context.redisPort);
  return {
    fleet,
    hubs: await Promise.all(hubs.map((hub) => clientFor(kubeconfigOf(hub)))),
    applyCommands: hubs.map((hub) => applyCommand(program, kubeconfigOf(hub), jobs)),
    services: [...nodes.map(({ service }) => service), redis],
    targets: {
      hub: hubs.map(({ service }) => service),
      agent: agents.map(({ service }) => new BusyAgent(service, queues)),
      'pull agent': pullAgents.map(({ service }) => new BusyAgent(service, queues)),
      Redis: [redis],
      queue: queues,
      'API server': fleet.clusters,
      'link to Redis': nodes.map(({ link }) => link),
      'link to a member': joined.map(({ link }) => link),
    },
  };
}
