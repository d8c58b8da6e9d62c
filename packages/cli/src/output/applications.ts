import { compareText, someOf, type FleetStatus } from '@flotilla/core';
import { table } from './print.ts';

export interface ApplicationSummary {
  name: string;
  objects: number;
  clusters: string[];
  /** The number of the application's Works, and below, how many of them are applied. */
  works: number;
  applied: number;
}

export function summarizeApplications({ templates, applications: stored = [] }: FleetStatus): ApplicationSummary[] {
  const present = templates.filter(({ placement }) => placement !== 'Deleted');
  return [...new Set([...stored, ...present.flatMap(({ applications }) => applications)])]
    .sort(compareText)
    .map((name) => {
      const own = present.filter(({ applications }) => applications.includes(name));
      const targets = own.flatMap((template) => template.targets).filter(({ state }) => state !== 'Left');
      const clusters = [...new Set(targets.map(({ cluster }) => cluster))].sort(compareText);
      const applied = targets.filter(({ state }) => state === 'Applied').length;
      return { name, objects: own.length, clusters, works: targets.length, applied };
    });
}

export function applicationLines(summaries: readonly ApplicationSummary[]): string[] {
  const rows = summaries.map(({ name, objects, clusters, works, applied }) => [
    name,
    String(objects),
    `${applied}/${works}`,
    someOf(clusters, 5),
  ]);
  return table([['NAME', 'OBJECTS', 'APPLIED', 'CLUSTERS'], ...rows]);
}
