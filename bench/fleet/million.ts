import { sleep } from '@flotilla/core';
import { atMost, rounded, secondsFor } from '../figures.ts';
import { memoryOf, total, type Usages } from '../rig/usage.ts';
import { SimulatedFleet, sizeFromEnvironment } from '../simulated/fleet.ts';
import { clustersPerProcess } from '../simulated/members.ts';
import { editToAll, readDuringEdit, spreadOf } from './edits.ts';
import { settleMs } from './idle.ts';
import { restart } from './restart.ts';

export function startMillion(): Promise<SimulatedFleet> {
  const size = sizeFromEnvironment(10_000);
  const { BENCH_AGENTS = Math.max(2, Math.ceil(size.clusters / clustersPerProcess)) } = process.env;
  return SimulatedFleet.start({ ...size, agents: Number(BENCH_AGENTS), perApply: 20 });
}

function printMemory(when: string, usage: Usages): void {
  const { mebibytes, peakMebibytes } = total(usage);
  console.log(`  MiB ${when}: ${Math.round(mebibytes)} (${memoryOf(usage)})`);
  console.log(`  MiB at the peaks so far: ${Math.round(peakMebibytes)} (${memoryOf(usage, 'peakMebibytes')})`);
}

/** A hub without agents, and several agents, on the largest fleet. It has converged by the time that this is called. */
export async function million(fleet: SimulatedFleet): Promise<string[]> {
  const { hub } = fleet;
  printMemory('on converging', hub.usage());
  const misses = await fleet.showingProgress(async () => {
    await sleep(settleMs);
    await hub.saveProfiles('settling');
    printMemory(`settled, ${settleMs / 1000} s later`, hub.usage());
    console.log(`  status at rest: ${rounded(await secondsFor(() => hub.status()))} s`);
    const missed = await editToAll(fleet, 30);
    console.log(`  status during one more edit: ${spreadOf(await readDuringEdit(fleet, () => hub.status()))}`);
    return missed;
  });

  await hub.saveProfiles('status');
  const first = hub.usage().hub;
  printMemory('after the edits', hub.usage());
  misses.push(...(await restart(fleet, 20)));
  const { hub: second, ...others } = hub.usage();
  printMemory('after the restart', hub.usage());
  const hubPeak = Math.max(first.peakMebibytes, second.peakMebibytes);
  return [
    ...misses,
    ...atMost(1024, hubPeak, 'MiB', 'the hub, at its peak before or after the restart'),
    ...atMost(8192, hubPeak + total(others).peakMebibytes, 'MiB', 'hub, agents and Redis, the sum of their peaks'),
  ];
}
