import { describeRef, stringifyJson, type Drift, type FleetStatus, type Json } from '@flotilla/core';
import { table } from './print.ts';

const shown = (value: Json | undefined) => (value === undefined ? '(none)' : stringifyJson(value));

function cells({ field, wanted, actual, changedBy = '-' }: Drift): string[] {
  return field === ''
    ? ['(the whole object)', 'present', 'deleted', changedBy]
    : [field, shown(wanted), shown(actual), changedBy];
}

export function driftTable(objects: readonly { object: string; cluster: string; drift?: Drift[] }[]): string[] {
  const rows = objects.flatMap(({ object, cluster, drift = [] }) =>
    drift.map((entry) => [object, cluster, ...cells(entry)]),
  );
  if (rows.length === 0) return ['No drift.'];
  return table([['OBJECT', 'CLUSTER', 'FIELD', 'WANTED', 'ACTUAL', 'CHANGED BY'], ...rows]);
}

export function onlyDrifted({ templates, ...fleet }: FleetStatus): FleetStatus {
  const narrowed = templates.map((template) => ({
    ...template,
    targets: template.targets.filter(({ drift }) => drift),
  }));
  return { ...fleet, templates: narrowed.filter(({ targets }) => targets.length > 0) };
}

export function driftLines({ clusters, templates }: FleetStatus): string[] {
  const targets = templates.flatMap((template) =>
    template.targets.map((target) => ({ ...target, object: describeRef(template) })),
  );
  return [
    ...driftTable(targets),
    ...targets.flatMap(({ object, cluster, message }) => (message ? `${object} on ${cluster}: ${message}` : [])),
    ...clusters.flatMap(({ name, ready, message }) =>
      ready === 'True' ? [] : `Nothing is known of ${name}: ${message}`,
    ),
  ];
}
