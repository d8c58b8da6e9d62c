import type { Binding } from '@flotilla/store';

/** By cluster, where replicas are divided. If applications share a workload, the largest share serves them all. */
export function sharesOf({ placements }: Pick<Binding, 'placements'>): Map<string, number> {
  const largest = new Map<string, number>();
  if (placements.every(({ targets }) => targets.every(({ replicas }) => replicas === undefined))) return largest;
  for (const { cluster, replicas = Infinity } of placements.flatMap(({ targets }) => targets))
    largest.set(cluster, Math.max(replicas, largest.get(cluster) ?? 0));
  return new Map([...largest].filter(([, share]) => share < Infinity));
}
