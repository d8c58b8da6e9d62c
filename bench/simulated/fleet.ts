import { pollFor, sleep, type Resource } from '@flotilla/core';
import { startFleet } from '@flotilla/sandbox';
import { rounded, secondsFor } from '../figures.ts';
import { forEachConcurrently } from '../rig/concurrently.ts';
import { Hub } from '../rig/hub.ts';
import { Member } from '../rig/member.ts';
import { prepare } from '../rig/rig.ts';
import { workload } from '../workload.ts';
import { SimulatedMembers } from './server.ts';

export interface SimulatedFleet {
  hub: Hub;
  members: SimulatedMembers;
  clusters: number;
  /** Each is an application of its own, named by `applicationOf`, and is on every cluster. */
  objects: Resource[];
  /** Resolves once the members have taken this many writes in all. */
  written(count: number): Promise<void>;
  stop(): Promise<void>;
}

export const fleetNamespace = 'fleet';
export const applicationOf = ({ kind, metadata }: Resource) => `${metadata.name}-${kind.toLowerCase()}`;

const clusters = Number(process.env.BENCH_CLUSTERS ?? 1000);
const pairs = Number(process.env.BENCH_OBJECTS ?? 100) / 2;

/** A real hub, Redis and agent, with simulated members that have all their objects. */
export async function startSimulatedFleet(): Promise<SimulatedFleet> {
  console.log(`\n${clusters} simulated clusters with ${2 * pairs} objects each`);
  const directory = await prepare();
  const real = await startFleet({ names: ['model'], directory });
  const [model] = real.clusters;
  if (!model) throw new Error('No API server was started');
  const members = await SimulatedMembers.start(new Member(model));
  const hub = await Hub.start(directory, []);
  const written = async (count: number) => {
    if (!(await pollFor(() => members.applied >= count || undefined, 900_000, 10)))
      throw new Error(`The members had ${members.applied} of ${count} writes`);
  };

  console.log(`  joined and ready after ${rounded(await secondsFor(() => joinAll(hub, members)))} s`);
  const objects = workload(fleetNamespace, pairs);
  const seconds = await secondsFor(async () => {
    for (const object of objects) await hub.client.apply([object], { app: applicationOf(object), to: 'all' });
    // Each cluster is also given the namespace.
    await written(clusters * (objects.length + 1));
  });
  await hub.settled(fleetNamespace);
  console.log(`  converged after ${rounded(seconds)} s`);

  const stop = async () => {
    await hub.stop();
    members.stop();
    await real.stop();
  };
  return { hub, members, clusters, objects, written, stop };
}

async function joinAll({ client }: Hub, { port, certificate }: SimulatedMembers): Promise<void> {
  const names = Array.from({ length: clusters }, (_, index) => `cluster-${String(index).padStart(4, '0')}`);
  await forEachConcurrently(16, names, (name) => {
    const access = { server: `https://127.0.0.1:${port}/${name}`, certificateAuthority: certificate, token: name };
    return client.join({ name, clusterUid: name, access });
  });
  while ((await client.status({ objects: [] })).clusters.some(({ ready }) => ready !== 'True')) await sleep(500);
}
