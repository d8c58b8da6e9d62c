import type { TemplateMove } from '@flotilla/core';

/** `eu-1 2 -> 4, eu-2 2 -> 0` */
export function describeChanges({ changes }: TemplateMove): string {
  return changes
    .map(({ cluster, from, to }) => {
      if (from !== 'all' && to !== 'all') return `${cluster} ${from} -> ${to}`;
      return `${cluster} ${to === 'all' ? 'gets a copy' : 'loses its copy'}`;
    })
    .join(', ');
}
