import { clustersOfTargets, compareText, countTargets, isCopyOf, someOf, type FleetStatus } from '@flotilla/core';
import { table } from './print.ts';

export interface ApplicationSummary {
  name: string;
  objects: number;
  clusters: string[];
  /** The number of the application's Works, and below, how many of them are applied. */
  works: number;
  applied: number;
}

export function summarizeApplications(status: FleetStatus): ApplicationSummary[] {
  const { templates, applications: stored = [] } = status;
  const present = templates.filter(({ placement }) => placement !== 'Deleted');
  return [...new Set([...stored, ...present.flatMap(({ applications }) => applications)])]
    .sort(compareText)
    .map((name) => {
      const own = present.filter(({ applications }) => applications.includes(name));
      const targets = own
        .flatMap((template) => template.targets)
        .filter((target) => target.state !== 'Left' && isCopyOf(target, name));
      const clusters = clustersOfTargets(status, targets).sort(compareText);
      const applied = countTargets(targets.filter(({ state }) => state === 'Applied'));
      return { name, objects: own.length, clusters, works: countTargets(targets), applied };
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
