import { hubKinds, pathOf, sleep } from '@flotilla/core';
import { atMost, median, percentile, rounded, secondsFor } from '../figures.ts';
import type { SimulatedFleet } from '../simulated/fleet.ts';

const rounds = 3;

/** One edit to every cluster, and how soon the hub answers readers during such edits. */
export async function edits(fleet: SimulatedFleet): Promise<string[]> {
  const { hub } = fleet;
  const misses = await editToAll(fleet, 5);
  const reads = [
    { name: 'status', target: 0.3, read: () => hub.status() },
    { name: 'a page of Works', target: 1, read: () => hub.read(`${pathOf(hubKinds.work, {})}?limit=500`) },
  ];
  for (const { name, target, read } of reads) {
    const seconds: number[] = [];
    while (seconds.length < 100) seconds.push(...(await readDuringEdit(fleet, read)));
    console.log(`  ${name}: ${spreadOf(seconds)}`);
    misses.push(...atMost(target, percentile(seconds, 0.99), 's', `${name} during an edit to all, 99th percentile`));
    await hub.saveProfiles(name.replaceAll(' ', '-'));
  }
  return misses;
}

export async function editToAll(fleet: SimulatedFleet, target: number): Promise<string[]> {
  console.log(`\nOne edit to all ${fleet.clusters} simulated clusters`);
  const seconds: number[] = [];
  while (seconds.length < rounds) {
    const taken = await fleet.editAll();
    console.log(`  round ${seconds.push(taken)}: ${rounded(taken)} s`);
    await fleet.settled();
    await sleep(3000);
  }
  await fleet.hub.saveProfiles('edit-to-all');
  return atMost(target, median(seconds), 's', 'one edit to all, the median');
}

/** The seconds that each read took. One follows another after a short pause, until every member has the edit. */
export async function readDuringEdit(fleet: SimulatedFleet, read: () => Promise<unknown>): Promise<number[]> {
  const [edit, seconds] = [fleet.editAll(), new Array<number>()];
  do seconds.push(await secondsFor(read));
  while (await Promise.race([edit.then(() => false), sleep(200).then(() => true)]));
  return seconds;
}

export function spreadOf(seconds: number[]): string {
  const at = (share: number) => `${rounded(percentile(seconds, share))} s`;
  return `${seconds.length} reads, median ${at(0.5)}, 90th percentile ${at(0.9)}, slowest ${at(1)}`;
}
