import { describeRef, memberLabels, type FleetStatus } from '@flotilla/core';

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
