import { jobStates, totalDepth, type QueueDepth, type StatusRequest } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';

/** The sum over all queues, if they hold a job and the request is for the whole fleet. */
export async function fleetQueue(
  store: HubStore,
  { objects, app, namespace }: StatusRequest,
): Promise<QueueDepth | undefined> {
  if ((objects ?? app ?? namespace) !== undefined) return undefined;
  const total = totalDepth((await store.queueDepths.read()).values());
  return jobStates.some((state) => total.jobs[state] > 0) ? total : undefined;
}
