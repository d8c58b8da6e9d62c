import { compareText, describeKey, isTemplateKind, keyOf, refOfKey } from '@flotilla/core';
import type {
  FleetStatus,
  ObjectKey,
  PlacementState,
  StatusRequest,
  TargetStatus,
  TemplateStatus,
} from '@flotilla/core';
import {
  contextFor,
  decide,
  everyTemplate,
  Prerequisites,
  revisionOf,
  templatesBehind,
  type Context,
} from '@flotilla/scheduler';
import type { Reader, TemplateEvent, Work } from '@flotilla/store';
import { readiness, shownReadiness } from './readiness.ts';
import { placementMessage, workStatus } from './work-state.ts';

/** Where templates stand on each of their clusters, with the deleted ones that are still on some. */
export function fleetStatus(reader: Reader, request: StatusRequest): FleetStatus {
  const context = contextFor(reader);
  const prerequisites = new Prerequisites(reader);
  const templates = templatesNamedBy(reader, request)
    .map((key) => templateStatus(context, prerequisites, key))
    .filter(({ placement, targets }) => placement !== 'Deleted' || targets.length > 0);
  const clusters = reader
    .all('members')
    .map(({ name }) => ({
      name,
      ready: shownReadiness(reader, name).ready,
      message: shownReadiness(reader, name).message,
    }))
    .sort((a, b) => compareText(a.name, b.name));
  return { clusters, templates };
}

export function templatesNamedBy(reader: Reader, { objects, app, namespace }: StatusRequest): ObjectKey[] {
  const keys = objects
    ? objects.flatMap((ref) =>
        isTemplateKind(ref) ? keyOf(ref) : templatesBehind(reader, keyOf(ref), reader.get('objects', keyOf(ref))),
      )
    : [...everyTemplate(reader), ...reader.terms('events', 'template')];
  return [...new Set(keys)]
    .filter((key) => namespace === undefined || refOfKey(key).namespace === namespace)
    .filter((key) => app === undefined || applicationsOf(reader, key).includes(app))
    .sort(compareText);
}

function applicationsOf(reader: Reader, key: ObjectKey): string[] {
  const template = reader.get('objects', key);
  if (template) return template.applications;
  const remains = [
    ...reader.find('deletions', 'template', key),
    ...reader.find('works', 'template', key).flatMap(({ tombstone }) => tombstone ?? []),
    ...leftBehind(reader, key),
  ];
  return [...new Set(remains.flatMap(({ applications }) => applications))];
}

/** The clusters whose last word on this template is that its object was left there. */
function leftBehind(reader: Reader, key: ObjectKey): TemplateEvent[] {
  const oldestFirst = reader.find('events', 'template', key).sort((a, b) => a.version - b.version);
  const latest = new Map(oldestFirst.map((event) => [event.cluster, event]));
  return [...latest.values()].filter(({ reason, cluster }) => reason === 'Left' && reader.get('members', cluster));
}

function templateStatus(context: Context, prerequisites: Prerequisites, key: ObjectKey): TemplateStatus {
  const { reader } = context;
  const binding = reader.get('bindings', key);
  // Asking the scheduler's own question is the one sure way to know that it has seen the latest change.
  const { writes, holds } = decide(context, key);
  const unbound = reader.get('objects', key) ? 'Unclaimed' : 'Deleted';
  const placement: PlacementState = writes.length > 0 ? 'Scheduling' : (binding?.state ?? unbound);

  const targets = new Map<string, TargetStatus>();
  for (const { cluster, message } of leftBehind(reader, key)) targets.set(cluster, { cluster, state: 'Left', message });
  for (const work of reader.find('works', 'template', key)) {
    const { reason: _reason, ...status } = workStatus(work, readiness(reader, work.cluster));
    const { cluster, state, message } = status;
    const blocker = state === 'Pending' && prerequisites.blocking(work);
    const hold = state === 'Removing' && holds.get(cluster);
    if (blocker)
      targets.set(cluster, { ...status, state: 'Waiting', message: `It goes after ${describeKey(blocker.template)}` });
    else if (hold)
      targets.set(cluster, {
        cluster,
        state: 'Waiting',
        message: `It is held because ${[hold, message].filter(Boolean).join('. ')}`,
      });
    else if (state === 'Applied' && holds.has(cluster))
      targets.set(cluster, { ...status, ...orphanStatus(context, work) });
    else targets.set(cluster, status);
  }
  return {
    ...refOfKey(key),
    applications: applicationsOf(reader, key),
    placement,
    message: placement === 'Unclaimed' ? 'No policy selects it' : binding && placementMessage(binding),
    targets: [...targets.values()].sort((a, b) => compareText(a.cluster, b.cluster)),
  };
}

function orphanStatus(context: Context, { cluster, template: key, revision }: Work): TargetStatus {
  const template = context.reader.get('objects', key);
  const outdated =
    template && revisionOf(context, template, context.reader.find('revisions', 'template', key)).id !== revision;
  const message = `Orphaned: the policy that put it there is gone${outdated ? ', so it has an earlier version' : ''}`;
  return { cluster, state: 'Applied', message, orphaned: outdated ? 'outdated' : 'current' };
}
