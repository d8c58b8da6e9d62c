import type { RequestCounts } from './rig/member.ts';
import type { Rig } from './rig/rig.ts';
import { workloadKinds } from './workload.ts';

/** The requests for the workload's kinds that all members have served so far. */
export async function requestCounts({ members }: Rig): Promise<RequestCounts> {
  const counts = await Promise.all(members.map((member) => member.requestCounts(workloadKinds)));
  const sum = (figure: keyof RequestCounts) => counts.reduce((total, one) => total + one[figure], 0);
  return { writes: sum('writes'), reads: sum('reads'), cpuSeconds: sum('cpuSeconds') };
}
