import { hubKinds, pathOf, sleep } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import { atMost, median, percentile, rounded, secondsFor } from '../figures.ts';
import { fleetNamespace, type SimulatedFleet } from '../simulated/fleet.ts';
import { configMapKind } from '../workload.ts';

const rounds = 3;

/** One edit to every cluster, and how soon the hub answers readers during such edits. */
export async function edits(fleet: SimulatedFleet): Promise<string[]> {
  const { hub, clusters } = fleet;
  console.log(`\nOne edit to all ${clusters} simulated clusters`);
  const alone: number[] = [];
  for (let round = 0; round < rounds; round++) {
    alone.push(await secondsFor(() => editAll(fleet)));
    await sleep(3000);
  }
  console.log(`  rounds: ${alone.map(rounded).join(', ')} s`);

  const reads = {
    status: () => hub.client.status(),
    'a page of Works': () => hub.read(`${pathOf(hubKinds.work, {})}?limit=500`),
  };
  const misses = atMost(5, median(alone), 's', 'one edit to all');
  for (const [name, read] of Object.entries(reads)) {
    const seconds: number[] = [];
    while (seconds.length < 100) seconds.push(...(await readDuring(editAll(fleet), read)));
    console.log(
      `  ${name}: ${seconds.length} reads, median ${rounded(median(seconds))} s, 90th percentile ${rounded(percentile(seconds, 0.9))} s`,
    );
    misses.push(...atMost(1, percentile(seconds, 0.99), 's', `${name} during a fan-out, 99th percentile`));
  }
  return misses;
}

async function editAll(fleet: SimulatedFleet): Promise<void> {
  const { hub, members, clusters } = fleet;
  const total = members.applied + clusters;
  await hub.client.mergePatch(configMapKind, { namespace: fleetNamespace, name: 'app-0' }, { data: { edit: uuid() } });
  await fleet.written(total);
}

/** The seconds that each read took. One follows another after a short pause, until the fan-out has ended. */
async function readDuring(fanOut: Promise<void>, read: () => Promise<unknown>): Promise<number[]> {
  const seconds: number[] = [];
  do seconds.push(await secondsFor(read));
  while (await Promise.race([fanOut.then(() => false), sleep(200).then(() => true)]));
  return seconds;
}
