import { sleep } from '@flotilla/core';
import { atMost, sum } from '../figures.ts';
import { cpuBetween, listed, memoryOf, total } from '../rig/usage.ts';
import type { SimulatedFleet } from '../simulated/fleet.ts';
import { configMapKind } from '../workload.ts';

/** Long enough to include the least frequent periodic check at 1,000 clusters. */
const restSeconds = Number(process.env.BENCH_REST_SECONDS ?? 300);

/** For about a minute after a change, the hub still drops history and V8 returns memory. */
export const settleMs = 1000 * Number(process.env.BENCH_SETTLE_SECONDS ?? 90);

/** What an idle fleet costs. */
export async function idle({ hub, members }: SimulatedFleet): Promise<string[]> {
  console.log(`\nThe simulated fleet at rest, for ${restSeconds} s`);
  const { writes } = await members.counts();
  await sleep(settleMs);
  await hub.saveProfiles('settling');
  const storeVersion = async () =>
    Number((await hub.client.list(configMapKind, { namespace: 'none' })).resourceVersion);
  const [version, before] = [await storeVersion(), hub.usage()];
  await sleep(restSeconds * 1000);
  const after = hub.usage();
  const { redis, ...processes } = after;
  const percents = cpuBetween(before, after, 100 / restSeconds);
  console.log(`  MiB, settled: ${memoryOf(after)}`);
  return [
    ...atMost(600, total(processes).peakMebibytes, 'MiB', 'hub and agents, at their peak'),
    ...atMost(200, redis.peakMebibytes, 'MiB', 'Redis, at its peak'),
    ...atMost(0, (await members.counts()).writes - writes, 'writes to members', 'at rest'),
    ...atMost(0, (await storeVersion()) - version, 'writes to the catalog', 'at rest'),
    ...atMost(5, sum(Object.values(percents)), '% of a core', `at rest (${listed(percents)})`),
  ];
}
