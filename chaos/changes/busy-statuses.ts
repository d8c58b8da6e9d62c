import { sleep } from '@flotilla/core';
import type { Member } from '../../bench/rig/member.ts';
import { busy } from './application.ts';
import { gaugeKind } from './gauge.ts';

/** Less than a round trip to the distant member, so the version that an agent last saw is always stale. */
const everyMs = 80;

/** A simulated controller that keeps writing the status of one application's Gauge. */
export async function keepStatusBusy(member: Member, namespace: string, signal: AbortSignal): Promise<void> {
  for (let reading = 1; !signal.aborted; reading++) {
    const write = member.mergePatch(
      gaugeKind,
      { namespace, name: busy },
      { status: { reading: `${reading}` } },
      '/status',
    );
    // It fails while the Gauge is deleted or the member is down. The report counts the statuses that were stored.
    await Promise.all([write.catch(() => {}), sleep(everyMs)]);
  }
}
