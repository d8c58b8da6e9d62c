import { applicationKind, compareText, isKind, isTemplateKind, keyOf, kindKey } from '@flotilla/core';
import { pollFor, refOfKey, timestamp } from '@flotilla/core';
import type { FleetStatus, ObjectKey, ObjectRef, StatusRequest, TemplateStatus } from '@flotilla/core';
import { applicationsOf, everyTemplate, isTemplate, isUnobserved, Prerequisites } from '@flotilla/scheduler';
import { storedWaitReasons, templatesCoveredBy, unfinishedRollout } from '@flotilla/scheduler';
import { leaderOf, type Catalog, type Reader } from '@flotilla/store';
import { leftBehind } from './left-copies.ts';
import { shownReadiness } from './readiness.ts';
import type { SettledStatuses } from './settled-statuses.ts';
import { straysIn } from './strays.ts';
import { supersededIn } from './superseded.ts';
import { suspensionsInForce } from './suspensions.ts';
import { targetsOf } from './targets.ts';
import { placementMessage } from './work-state.ts';

/** Longer than the scheduler gathers changes for a round. */
const catchUpMs = 500;

export interface StatusOptions {
  /** A cache, which is valid only if the reader is the catalog's current state. */
  settled?: SettledStatuses;
  /** The result of `awaitScheduler`. */
  asOf?: number;
}

/**
 * Refreshes the catalog, and waits briefly for the scheduler to observe every change that was made to the request's
 * templates before the call. Returns the version that includes those changes.
 */
export async function awaitScheduler(
  catalog: Pick<Catalog, 'current' | 'refresh'>,
  request: StatusRequest,
): Promise<number> {
  await catalog.refresh();
  const asOf = catalog.current.version;
  const keys = catalog.current.all('unobserved').length > 0 ? templatesNamedBy(catalog.current, request) : [];
  const isBehind = () => keys.some((key) => isUnobserved(catalog.current, key, asOf));
  if (isBehind()) await pollFor(() => catalog.refresh().then(() => !isBehind() || undefined), catchUpMs, 10);
  return asOf;
}

/** The state of each template on its clusters. A deleted template is listed while it is on a cluster or in a rollout. */
export function statusOfTemplates(
  reader: Reader,
  keys: readonly ObjectKey[],
  options: StatusOptions = {},
): TemplateStatus[] {
  const prerequisites = new Prerequisites(reader);
  return keys
    .map((key) => templateStatus(reader, prerequisites, key, options))
    .filter(({ placement, targets, rollout }) => placement !== 'Deleted' || targets.length > 0 || rollout);
}

export function fleetStatus(reader: Reader, request: StatusRequest, options: StatusOptions = {}): FleetStatus {
  const templates = statusOfTemplates(reader, templatesNamedBy(reader, request), options);
  const clusters = reader
    .all('members')
    .map(({ name }) => shownReadiness(reader, name))
    .map(({ name, ready, message }) => ({ name, ready, message }))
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
    applications: (request.objects ?? request.app) ? undefined : writtenApplications(reader),
  };
}

function writtenApplications(reader: Reader): string[] | undefined {
  const written = reader.find('objects', 'kind', kindKey(applicationKind)).filter(({ implicit }) => !implicit);
  return written.length > 0 ? written.map(({ body }) => body.metadata.name).sort(compareText) : undefined;
}

/** A policy stands for the templates that it covers. An Application stands for its own, and those that are being removed. */
function templatesMeantBy(reader: Reader, ref: ObjectRef): ObjectKey[] {
  if (isTemplateKind(ref)) return [keyOf(ref)];
  if (!isKind(ref, applicationKind)) return templatesCoveredBy(reader, keyOf(ref), reader.get('objects', keyOf(ref)));
  const own = reader.find('objects', 'application', ref.name).filter(isTemplate);
  const leaving = [...reader.find('deletions', 'application', ref.name), ...reader.find('works', 'leaves', ref.name)];
  return [...own.map(({ key }) => key), ...new Set(leaving.map(({ template }) => template))];
}

export function templatesNamedBy(reader: Reader, { objects, app, namespace }: StatusRequest): ObjectKey[] {
  const keys = objects
    ? objects.flatMap((ref) => templatesMeantBy(reader, ref))
    : [...everyTemplate(reader), ...reader.terms('leftCopies', 'template')];
  return [...new Set(keys)]
    .filter((key) => namespace === undefined || refOfKey(key).namespace === namespace)
    .filter((key) => app === undefined || lastApplicationsOf(reader, key).includes(app))
    .sort(compareText);
}

/** A deleted template still belongs to its applications while a copy of it is left on a cluster. */
function lastApplicationsOf(reader: Reader, key: ObjectKey): string[] {
  const left = reader.get('objects', key) ? [] : leftBehind(reader, key);
  return [...new Set([...applicationsOf(reader, key), ...left.flatMap(({ applications }) => applications)])];
}

function templateStatus(
  reader: Reader,
  prerequisites: Prerequisites,
  key: ObjectKey,
  { settled, asOf }: StatusOptions,
): TemplateStatus {
  const isScheduling = isUnobserved(reader, key, asOf);
  const cached = !isScheduling && settled?.get(key);
  if (cached) return cached;
  const binding = reader.get('bindings', key);
  const decided = reader.get('objects', key) ? (binding?.state ?? 'Unclaimed') : 'Deleted';
  const placement = isScheduling ? 'Scheduling' : decided;
  const status: TemplateStatus = {
    ...refOfKey(key),
    applications: lastApplicationsOf(reader, key),
    placement,
    message: placement === 'Unclaimed' ? 'No policy selects it' : binding && placementMessage(binding),
    targets: targetsOf(reader, prerequisites, key, storedWaitReasons(reader, key)),
    rollout: unfinishedRollout(reader, key),
  };
  settled?.offer(key, status);
  return status;
}
