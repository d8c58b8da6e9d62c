import {
  count,
  describeRef,
  someOf,
  worstHealth,
  type FleetStatus,
  type TargetStatus,
  type TemplateStatus,
} from '@flotilla/core';
import { table } from './print.ts';

/** `Applied: a, b; Failed: c` */
function whereabouts({ targets }: TemplateStatus): string {
  const states = [...new Set(targets.map(({ state }) => state))];
  const on = (state: string) => targets.filter((target) => target.state === state).map(({ cluster }) => cluster);
  return states.map((state) => `${state}: ${someOf(on(state), 5)}`).join('; ') || '-';
}

export function describeTarget(template: TemplateStatus, { cluster, state, message }: TargetStatus): string {
  return `${describeRef(template)} on ${cluster}: ${state}${message ? `: ${message}` : ''}`;
}

export function describeHealth(template: TemplateStatus, { cluster, health }: TargetStatus): string {
  return `${describeRef(template)} on ${cluster}: ${health?.status ?? 'Unknown'}: ${health?.reason ?? ''}`;
}

/** One line for each kind of trouble, naming the clusters that have it. */
function healthNotes(template: TemplateStatus): string[] {
  const troubled = template.targets.filter(({ state, health }) => state === 'Applied' && health?.status !== 'Healthy');
  return [...new Map(troubled.map((target) => [target.health?.reason, target])).values()].map((target) => {
    const clusters = troubled
      .filter(({ health }) => health?.reason === target.health?.reason)
      .map(({ cluster }) => cluster);
    return describeHealth(template, { ...target, cluster: someOf(clusters, 5) });
  });
}

export function describePlacement(template: TemplateStatus): string {
  return `${describeRef(template)}: ${template.message ?? template.placement}`;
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
    whereabouts(template),
    worstHealth(template.targets) ?? '-',
  ]);
  const notes = templates.flatMap((template) => [
    ...(template.message ? [describePlacement(template)] : []),
    ...healthNotes(template),
    ...(template.targets.some(({ drift }) => drift)
      ? [`${describeRef(template)} has drifted; see flotilla status --drift`]
      : []),
    ...template.targets
      .filter(({ state, message }) => message && state !== 'Unknown')
      .map((target) => describeTarget(template, target)),
  ]);
  return [
    ...fleet,
    '',
    ...table([['OBJECT', 'APPLICATION', 'PLACEMENT', 'CLUSTERS', 'HEALTH'], ...rows]),
    ...(notes.length > 0 ? ['', ...notes] : []),
  ];
}
