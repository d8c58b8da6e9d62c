import { startFleet } from '@flotilla/sandbox';
import { afterAll, onTestFinished } from 'vitest';
import { Api } from './api.ts';
import { TestHub } from './hub.ts';
import { ownClusters } from './own-clusters.ts';
import { scratchFolder } from './scratch.ts';

export * from './api.ts';
export * from './hub.ts';
export * from './nodes.ts';
export * from './objects.ts';
export * from './processes.ts';
export * from './proxy.ts';
export * from './redis.ts';
export * from './scenario.ts';
export * from './scratch.ts';
export * from './watch.ts';
export * from './workloads.ts';

/**
 * Real API servers that run no controllers, unless `workloadsForFile` adds them. Tests share them, so each keeps to
 * namespaces and API groups of its own.
 */
export const members = ownClusters().map((cluster) => new Api({ ...cluster, name: cluster.name.split('-')[1] }));

/** A hub for all the tests of a file. Await it at the top. */
export async function hubForFile(options) {
  const hub = await TestHub.start(options);
  afterAll(() => hub.stop());
  return hub;
}

export async function hubForTest(options) {
  const hub = await TestHub.start(options);
  onTestFinished(() => hub.stop());
  return hub;
}

async function startClusters(names, flags, onEnd) {
  const fleet = await startFleet({ names, flags, directory: scratchFolder() });
  onEnd(() => fleet.stop());
  return fleet.clusters.map((local) => Object.assign(new Api(local), { local, etcdUrl: fleet.etcdUrl }));
}

/** API servers that one test may stop, freeze or damage. Each is an Api, and its `local` controls the process. */
export function clustersForTest(names, flags = []) {
  return startClusters(names, flags, onTestFinished);
}

/** The same for all the tests of a file, such as those that add nodes. Await it at the top. */
export function clustersForFile(names, flags = []) {
  return startClusters(names, flags, afterAll);
}
