import { compareText, isTemplateKind, keyOf, refOfKey, timestamp } from '@flotilla/core';
import type { FleetStatus, ObjectKey, PlacementState, StatusRequest, TemplateStatus } from '@flotilla/core';
import { applicationsOf, contextFor, decide, everyTemplate, Prerequisites } from '@flotilla/scheduler';
import { templatesBehind, unfinishedRollout, type Context } from '@flotilla/scheduler';
import { leaderOf, type Reader } from '@flotilla/store';
import { shownReadiness } from './readiness.ts';
import type { SettledStatuses } from './settled-statuses.ts';
import { straysIn } from './strays.ts';
import { supersededIn } from './superseded.ts';
import { suspensionsInForce } from './suspensions.ts';
import { leftBehind, targetsOf } from './targets.ts';
import { placementMessage } from './work-state.ts';

/**
 * Where templates stand on each of their clusters, with the deleted ones that are still on some or in a rollout.
 * @param settled Only with the catalog's own reader.
 */
export function fleetStatus(reader: Reader, request: StatusRequest, settled?: SettledStatuses): FleetStatus {
  const context = contextFor(reader);
  const prerequisites = new Prerequisites(reader);
  const templates = templatesNamedBy(reader, request)
    .map((key) => settled?.get(key) ?? templateStatus(context, prerequisites, key, settled))
    .filter(({ placement, targets, rollout }) => placement !== 'Deleted' || targets.length > 0 || rollout);
  const clusters = reader
    .all('members')
    .map(({ name }) => ({
      name,
      ready: shownReadiness(reader, name).ready,
      message: shownReadiness(reader, name).message,
    }))
    .sort((a, b) => compareText(a.name, b.name));
  const suspensions = suspensionsInForce(reader);
  const leader = leaderOf(reader);
  return {
    ...(leader && { leader: { hub: leader.hub, since: timestamp(leader.since) } }),
    ...(suspensions.length > 0 && { suspensions }),
    clusters,
    templates,
    superseded: supersededIn(reader, request),
    strays: straysIn(reader, request),
  };
}

export function templatesNamedBy(reader: Reader, { objects, app, namespace }: StatusRequest): ObjectKey[] {
  const keys = objects
    ? objects.flatMap((ref) =>
        isTemplateKind(ref) ? keyOf(ref) : templatesBehind(reader, keyOf(ref), reader.get('objects', keyOf(ref))),
      )
    : [...everyTemplate(reader), ...reader.terms('events', 'template')];
  return [...new Set(keys)]
    .filter((key) => namespace === undefined || refOfKey(key).namespace === namespace)
    .filter((key) => app === undefined || lastApplicationsOf(reader, key).includes(app))
    .sort(compareText);
}

/** An application also answers for what it had to leave behind. */
function lastApplicationsOf(reader: Reader, key: ObjectKey): string[] {
  const left = reader.get('objects', key) ? [] : leftBehind(reader, key);
  return [...new Set([...applicationsOf(reader, key), ...left.flatMap(({ applications }) => applications)])];
}

function templateStatus(
  context: Context,
  prerequisites: Prerequisites,
  key: ObjectKey,
  settled?: SettledStatuses,
): TemplateStatus {
  const { reader } = context;
  const binding = reader.get('bindings', key);
  // Asking the scheduler's own question is the one sure way to know that it has seen the latest change.
  const { writes, holds, proposals, wakeAt } = decide(context, key);
  const decided = reader.get('objects', key) ? (binding?.state ?? 'Unclaimed') : 'Deleted';
  const placement: PlacementState = writes.length + proposals.length > 0 ? 'Scheduling' : decided;
  const status = {
    ...refOfKey(key),
    applications: lastApplicationsOf(reader, key),
    placement,
    message: placement === 'Unclaimed' ? 'No policy selects it' : binding && placementMessage(binding),
    targets: targetsOf(reader, prerequisites, key, holds),
    rollout: unfinishedRollout(reader, key),
  };
  if (wakeAt === undefined) settled?.offer(key, status);
  return status;
}
