import { sleep } from '@flotilla/core';
import { atMost, rounded } from '../figures.ts';
import type { SimulatedFleet } from '../simulated/fleet.ts';
import { configMapKind } from '../workload.ts';

/** Long enough to include the least frequent periodic check at 1,000 clusters. */
const restSeconds = Number(process.env.BENCH_REST_SECONDS ?? 300);

/** For about a minute after a change, the hub still drops history and V8 returns memory. */
const settleMs = 90_000;

/** What an idle fleet costs. */
export async function idle({ hub, members }: SimulatedFleet): Promise<string[]> {
  console.log(`\nThe simulated fleet at rest, for ${restSeconds} s`);
  const [converged, writes] = [hub.usage(), members.writes];
  await sleep(settleMs);
  const storeVersion = async () =>
    Number((await hub.client.list(configMapKind, { namespace: 'none' })).resourceVersion);
  const [version, before] = [await storeVersion(), hub.usage()];
  await sleep(restSeconds * 1000);
  const after = hub.usage();
  const percent = (part: 'hub' | 'redis') => (100 * (after[part].cpuSeconds - before[part].cpuSeconds)) / restSeconds;
  console.log(
    `  until it had converged: ${converged.hub.cpuSeconds} s of CPU in the hub, ${converged.redis.cpuSeconds} s in Redis`,
  );
  console.log(`  of a core: hub and agent ${rounded(percent('hub'))}%, Redis ${rounded(percent('redis'))}%`);
  console.log(`  MiB now: hub and agent ${rounded(after.hub.mebibytes)}, Redis ${rounded(after.redis.mebibytes)}`);
  return [
    ...atMost(1536, after.hub.peakMebibytes, 'MiB', 'hub and agent, at their peak'),
    ...atMost(500, after.redis.peakMebibytes, 'MiB', 'Redis, at its peak'),
    ...atMost(0, members.writes - writes, 'writes to members', 'at rest'),
    ...atMost(0, (await storeVersion()) - version, 'writes to the catalog', 'at rest'),
    ...atMost(10, percent('hub') + percent('redis'), '% of a core', 'at rest'),
  ];
}
