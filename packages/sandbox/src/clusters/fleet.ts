import { mkdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { Fault } from '@flotilla/core';
import { findPrograms, type FindOptions } from '../programs/find-programs.ts';
import { createCluster, type LocalCluster, type FleetContext } from './cluster.ts';
import { startEtcd } from './etcd.ts';

interface FleetOptions extends FindOptions {
  names: string[];
  /** A folder for this fleet's credentials, logs and data. The caller removes it after `stop`. */
  directory: string;
  /** Further flags for every kube-apiserver. */
  flags?: string[];
  /** Aborts the start. It has no effect once the fleet is up. */
  signal?: AbortSignal;
}

export interface Fleet {
  /** In the order of `names`. */
  clusters: LocalCluster[];
  /** The shared etcd. Each cluster's keys have the cluster's name as their prefix. */
  etcdUrl: string;
  /** Stops every program of the fleet. It cannot be started again. */
  stop(): Promise<void>;
}

/** Starts empty clusters on one shared etcd. A start that fails or is aborted leaves nothing running. */
export async function startFleet(options: FleetOptions): Promise<Fleet> {
  const { names, flags = [], signal } = options;
  checkNames(names);
  const programs = await findPrograms(['etcd', 'kube-apiserver'], options);
  const directory = resolve(options.directory);
  await mkdir(directory, { recursive: true, mode: 0o700 });

  const etcd = await startEtcd(programs.etcd, directory, signal);
  const stopping = new AbortController();
  const context: FleetContext = {
    directory,
    apiServer: programs['kube-apiserver'],
    etcdUrl: etcd.url,
    flags,
    signal: stopping.signal,
    children: [],
  };
  const abort = () => stopping.abort();
  async function stop(): Promise<void> {
    abort();
    await Promise.all(context.children.map((child) => child.stop()));
    await etcd.stop();
  }

  if (signal?.aborted) abort();
  signal?.addEventListener('abort', abort);
  try {
    const clusters = await Promise.all(names.map((name) => createCluster(name, context)));
    await Promise.all(clusters.map((cluster) => cluster.start()));
    return { clusters, etcdUrl: etcd.url, stop };
  } catch (error) {
    await stop();
    throw error;
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}

/** A name is both a file name and the cluster's prefix in etcd. */
function checkNames(names: string[]): void {
  for (const [index, name] of names.entries()) {
    if (!/^[a-z0-9][a-z0-9-]*$/.test(name)) {
      throw new Fault('Invalid', `"${name}" cannot name a cluster. Use lower-case letters, digits and hyphens.`);
    }
    if (names.indexOf(name) !== index) throw new Fault('Invalid', `Two clusters are named "${name}". Rename one.`);
  }
}
