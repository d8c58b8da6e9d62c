import { execFile } from 'node:child_process';
import { cp, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { HubClient } from '@flotilla/client';
import { findPrograms, freePort, runWorkloads, startFleet, type Fleet, type LocalCluster } from '@flotilla/sandbox';
import { clientFor } from '../../bench/rig/hub.ts';
import { clusterNames } from '../changes/application.ts';
import type { Targets } from '../faults/inflict.ts';
import { applyCommand, type Apply } from './command.ts';
import { Link } from './link.ts';
import { Service } from './service.ts';
import { storageFlags } from './storage.ts';

export interface Rig {
  fleet: Fleet;
  hubs: HubClient[];
  applyCommands: Apply[];
  services: Service[];
  targets: Targets;
}

interface Site {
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
}

const redisUrlOf = ({ port }: Link) => `redis://127.0.0.1:${port}`;
const kubeconfigOf = ({ folder }: Node) => join(folder, 'admin.kubeconfig');

async function startRedis({ directory, redisPort }: Site, program: string): Promise<Service> {
  const dir = join(directory, 'redis');
  await mkdir(dir);
  const settings = { bind: '127.0.0.1', port: `${redisPort}`, dir, appendonly: 'yes', appendfsync: 'always', save: '' };
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  const redis = new Service('redis', [program, ...flags], 'Ready to accept connections', directory);
  await redis.start();
  return redis;
}

/** @param first The hub whose key and certificate authority it shares. */
async function startNode(site: Site, role: 'hub' | 'agent', number: number, first?: Node): Promise<Node> {
  const name = `${role}${number}`;
  const folder = join(site.directory, name);
  const link = await Link.open(`${name} to Redis`, site.redisPort);
  if (first) {
    await cp(first.folder, folder, { recursive: true });
    await copyReplacing(join(first.folder, 'hub.json'), join(folder, 'hub.json'), first.link.port, link.port);
  }
  const command = [process.execPath, site.program, role, '--data-dir', folder, '--log-level', 'debug'];
  if (role === 'hub')
    command.push('--no-agents', '--redis', redisUrlOf(link), '--listen', `127.0.0.1:${await freePort()}`);
  const service = new Service(name, command, role === 'hub' ? 'The hub is serving' : 'is running', site.directory);
  await service.start();
  return { service, link, folder };
}

async function copyReplacing(from: string, to: string, port: number, newPort: number): Promise<void> {
  const text = await readFile(from, 'utf8');
  await writeFile(to, text.replaceAll(`127.0.0.1:${port}`, `127.0.0.1:${newPort}`), { mode: 0o600 });
}

/** Joins the member under the address of a link, so that all the agents' requests pass through that. */
async function joinThroughLink(site: Site, hub: Node, { name, server, kubeconfig }: LocalCluster): Promise<Link> {
  const port = Number(new URL(server).port);
  const link = await Link.open(`agents to ${name}`, port);
  const linked = `${kubeconfig}.linked`;
  await copyReplacing(kubeconfig, linked, port, link.port);
  const flags = ['--cluster-kubeconfig', linked, '--label', `name=${name}`, '--kubeconfig', kubeconfigOf(hub)];
  await promisify(execFile)(process.execPath, [site.program, 'join', name, ...flags]);
  return link;
}

async function startControlPlane(site: Site, redisProgram: string) {
  const redis = await startRedis(site, redisProgram);
  const first = await startNode(site, 'hub', 1);
  const [second, ...agents] = await Promise.all([
    startNode(site, 'hub', 2, first),
    startNode(site, 'agent', 1, first),
    startNode(site, 'agent', 2, first),
  ]);
  return { redis, first, hubs: [first, second], agents };
}

/**
 * Three members with real workload controllers and simulated kubelets, and two hubs and two agents on one Redis. None of
 * it outlives this process.
 */
export async function startRig(directory: string, program: string): Promise<Rig> {
  const programs = await findPrograms(['redis-server', 'etcd', 'kube-apiserver', 'kube-controller-manager'], {
    onInstall: (packages) => console.error(`Installing ${packages.join(', ')} from conda-forge...`),
  });
  const site = { directory, program, redisPort: await freePort() };
  const [fleet, { redis, first, hubs, agents }] = await Promise.all([
    startFleet({ names: clusterNames, directory, flags: storageFlags }),
    startControlPlane(site, programs['redis-server']),
  ]);
  await Promise.all(fleet.clusters.map((cluster) => runWorkloads(cluster)));
  const jobs = join(directory, 'releases');
  await mkdir(jobs);
  const nodes = [...hubs, ...agents];
  return {
    fleet,
    hubs: await Promise.all(hubs.map((hub) => clientFor(kubeconfigOf(hub)))),
    applyCommands: hubs.map((hub) => applyCommand(program, kubeconfigOf(hub), jobs)),
    services: [...nodes.map(({ service }) => service), redis],
    targets: {
      hub: hubs.map(({ service }) => service),
      agent: agents.map(({ service }) => service),
      Redis: [redis],
      'API server': fleet.clusters,
      'link to Redis': nodes.map(({ link }) => link),
      'link to a member': await Promise.all(fleet.clusters.map((cluster) => joinThroughLink(site, first, cluster))),
    },
  };
}
