import { readFile, writeFile } from 'node:fs/promises';
import { numberAt, parseJson, pathOf, pollFor, sleep } from '@flotilla/core';
import { startFleet, type LocalCluster } from '@flotilla/sandbox';
import { Link } from '../chaos/rig/link.ts';
import { atMost, rounded, secondsFor } from './figures.ts';
import { Hub } from './rig/hub.ts';
import { Member } from './rig/member.ts';
import { prepare } from './rig/rig.ts';
import { newNamespace } from './submit-methods.ts';
import { workload, workloadKinds } from './workload.ts';

const pairs = 250;
const roundTripsMs = (process.env.BENCH_ROUND_TRIPS ?? '100,300').split(',').map(Number);

/** The same cluster, reached through a link that delays all bytes. */
async function behindLink(cluster: LocalCluster, roundTripMs: number) {
  const { host, port } = new URL(cluster.server);
  const link = Object.assign(await Link.open(cluster.name, Number(port)), { roundTripMs });
  const kubeconfig = `${cluster.kubeconfig}.distant`;
  await writeFile(kubeconfig, (await readFile(cluster.kubeconfig, 'utf8')).replace(host, `127.0.0.1:${link.port}`));
  return { ...cluster, kubeconfig };
}

/** Polls, because an API server ends a watch that falls behind a burst of writes. */
async function arrival(member: Member, namespace: string): Promise<void> {
  for (const kind of workloadKinds) {
    const hasAll = async () => {
      const page = parseJson(await member.read(`${pathOf(kind, { namespace })}?limit=1`, 'application/json'));
      return numberAt(page, 'metadata', 'remainingItemCount') === pairs - 1 || undefined;
    };
    if (!(await pollFor(hasAll, 120_000, 50))) throw new Error(`The member did not get all its ${kind.plural}`);
  }
}

/** A new hub's first apply, so the time includes the first lists, the schemas and the handshakes of new connections. */
async function firstApply(directory: string, cluster: LocalCluster, roundTripMs: number): Promise<string[]> {
  const hub = await Hub.start(directory, [await behindLink(cluster, roundTripMs)]);
  try {
    while ((await hub.readyClusters()) === 0) await sleep(200);
    const member = new Member(cluster);
    const namespace = await newNamespace([member]);
    const objects = workload(namespace, pairs);
    const seconds = await secondsFor(() =>
      Promise.all([hub.client.apply(objects, { app: namespace, to: 'all' }), arrival(member, namespace)]),
    );
    const [agent] = await hub.client.agents();
    console.log(`  ${roundTripMs} ms away: ${rounded(seconds)} s, with ${agent?.load.workers} workers at the end`);
    return atMost(25, (1000 * seconds) / roundTripMs, 'round trips', `${roundTripMs} ms away`);
  } finally {
    await hub.stop();
  }
}

/** How many round trips it takes from the start of an apply until a distant member has all the objects. */
export async function distant(): Promise<string[]> {
  console.log(`\n${2 * pairs} objects to a distant member`);
  const misses: string[] = [];
  for (const roundTripMs of roundTripsMs) {
    const directory = await prepare();
    const fleet = await startFleet({ names: ['distant'], directory });
    try {
      for (const cluster of fleet.clusters) misses.push(...(await firstApply(directory, cluster, roundTripMs)));
    } finally {
      await fleet.stop();
    }
  }
  return misses;
}
