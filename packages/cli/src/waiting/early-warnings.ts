import type { HubClient } from '@flotilla/client';
import { isTemplateKind, sleep, type ApplyResult, type FleetStatus } from '@flotilla/core';
import { briefly, memberWarnings, notKeptNotes } from '../output/status.ts';

const timeoutMs = 1000;
const pollIntervalMs = 40;

/** A larger apply does not reach its clusters within the timeout, and polling would only slow the hub down. */
const maxObjects = 200;

function isUnderWay({ templates }: FleetStatus): boolean {
  return templates.some(
    ({ placement, targets }) =>
      placement === 'Scheduling' ||
      targets.some(
        ({ state, blocked, suspended }) => state === 'Pending' || (state === 'Waiting' && !blocked && !suspended),
      ),
  );
}

/** For an apply without --wait: the warnings from the members that apply its objects within a second. */
export async function earlyWarnings(client: HubClient, result: ApplyResult): Promise<string[]> {
  const objects = result.objects.filter((object) => isTemplateKind(object) && object.outcome !== 'deleted');
  if (objects.length === 0 || objects.length > maxObjects) return [];
  const signal = AbortSignal.timeout(timeoutMs);
  let status: FleetStatus | undefined;
  try {
    while (isUnderWay((status = await client.status({ objects, copiesOf: result.app, abridge: briefly, signal }))))
      await sleep(pollIntervalMs);
  } catch {
    // The change is stored, so neither the timeout nor an unreachable hub fails the command.
  }
  return status?.templates.flatMap((template) => [...memberWarnings(template), ...notKeptNotes(template)]) ?? [];
}
