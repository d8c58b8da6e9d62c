import {
  count,
  describeNotKept,
  describeRef,
  describeScope,
  grouped,
  memberLabels,
  resumeCommand,
  someOf,
  worstHealth,
} from '@flotilla/core';
import type { FleetStatus, TargetStatus, TemplateStatus } from '@flotilla/core';
import { table } from './print.ts';

/** `Applied: a, b; Failed: c` */
function clustersByState({ targets }: TemplateStatus): string {
  const nameOf = ({ cluster, replicas }: TargetStatus) =>
    replicas === undefined ? cluster : `${cluster} (${replicas})`;
  const states = [...grouped(targets, ({ state }) => state)];
  return states.map(([state, alike]) => `${state}: ${someOf(alike.map(nameOf), 5)}`).join('; ') || '-';
}

export function describeTarget(template: TemplateStatus, { cluster, state, message }: TargetStatus): string {
  return `${describeRef(template)} on ${cluster}: ${state}${message ? `: ${message}` : ''}`;
}

export function describeHealth(template: TemplateStatus, { cluster, health }: TargetStatus): string {
  return `${describeRef(template)} on ${cluster}: ${health?.status ?? 'Unknown'}: ${health?.reason ?? ''}`;
}

/** Merges targets with the same reason into one, whose `cluster` lists their clusters. */
function mergeByReason(targets: readonly TargetStatus[], reasonOf: (target: TargetStatus) => unknown): TargetStatus[] {
  return [...grouped(targets, reasonOf).values()].map((alike) => {
    const clusters = alike.map(({ cluster }) => cluster);
    return { ...(alike.at(-1) ?? alike[0]), cluster: someOf(clusters, 5) };
  });
}

function healthNotes(template: TemplateStatus): string[] {
  const unhealthy = template.targets.filter(({ state, health }) => state === 'Applied' && health?.status !== 'Healthy');
  return mergeByReason(unhealthy, ({ health }) => health?.reason).map((target) => describeHealth(template, target));
}

/** One line for each distinct note, listing the clusters that have it. */
function mergedNotes(template: TemplateStatus, notesOf: (target: TargetStatus) => string[]): string[] {
  const each = template.targets.flatMap((target) => notesOf(target).map((message) => ({ ...target, message })));
  return mergeByReason(each, ({ message }) => message).map(
    ({ cluster, message }) => `${describeRef(template)} on ${cluster}: ${message}`,
  );
}

/** The warnings that the members returned when the object was last applied. */
export function memberWarnings(template: TemplateStatus): string[] {
  return mergedNotes(template, ({ warnings = [] }) => warnings);
}

export function notKeptNotes(template: TemplateStatus): string[] {
  return mergedNotes(template, ({ notKept }) => (notKept ? [`the cluster ${describeNotKept(notKept)}`] : []));
}

/** A rollout or the brake may make a whole fleet wait for the same reason, so those notes are merged. */
function targetNotes(template: TemplateStatus): string[] {
  const noted = template.targets.filter(({ state, message }) => message && state !== 'Unknown');
  const held = noted.filter(({ hold }) => hold === 'Rollout' || hold === 'Brake');
  return [...noted.filter((target) => !held.includes(target)), ...mergeByReason(held, ({ message }) => message)].map(
    (target) => describeTarget(template, target),
  );
}

export function describePlacement(template: TemplateStatus): string {
  return `${describeRef(template)}: ${template.message ?? template.placement}`;
}

export function suspensionLines({ suspensions = [] }: FleetStatus): string[] {
  return suspensions.map(
    (scope) =>
      `Suspended since ${scope.since}: ${describeScope(scope)}. ${scope.reason ? `${scope.reason} ` : ''}To lift it: ${resumeCommand(scope)}`,
  );
}

export function statusLines({ clusters, templates }: FleetStatus): string[] {
  const ready = clusters.filter((cluster) => cluster.ready === 'True');
  const fleet =
    clusters.length === 0
      ? ['No cluster has joined. Add one with: flotilla join NAME --cluster-kubeconfig FILE']
      : [
          `${ready.length} of ${count(clusters.length, 'cluster')} ready`,
          ...clusters.filter((cluster) => cluster.ready !== 'True').map(({ name, message }) => `  ${name}: ${message}`),
        ];
  if (templates.length === 0)
    return [...fleet, '', 'No objects. Submit some with: flotilla apply -f PATH --app NAME --to all'];

  const rows = templates.map((template) => [
    describeRef(template),
    template.applications.join(',') || '-',
    template.placement,
    clustersByState(template),
    worstHealth(template.targets) ?? '-',
  ]);
  const notes = templates.flatMap((template) => [
    ...(template.message ? [describePlacement(template)] : []),
    ...healthNotes(template),
    ...(template.targets.some(({ drift }) => drift)
      ? [`${describeRef(template)} has drifted; see flotilla status --drift`]
      : []),
    ...notKeptNotes(template),
    ...memberWarnings(template).map((warning) => `warning: ${warning}`),
    ...targetNotes(template),
    ...template.targets.flatMap(({ cluster, stranded }) =>
      stranded ? `${describeRef(template)} stays on ${cluster}: ${stranded}` : [],
    ),
  ]);
  return [
    ...fleet,
    '',
    ...table([['OBJECT', 'APPLICATION', 'PLACEMENT', 'CLUSTERS', 'HEALTH'], ...rows]),
    ...(notes.length > 0 ? ['', ...notes] : []),
  ];
}

export function strayLines({ strays }: FleetStatus): string[] {
  if (!strays) return [];
  return [
    '',
    "These objects bear this hub's marks, and no Work accounts for them. The hub neither updates nor deletes them:",
    ...strays.flatMap(({ cluster, objects, more }) => [
      ...objects.map((ref) => `  ${describeRef(ref)} on ${cluster}`),
      ...(more > 0 ? [`  and ${more} more on ${cluster}`] : []),
    ]),
    `Apply each again, delete it on its cluster, or keep it by removing its label ${memberLabels.hub}.`,
  ];
}
