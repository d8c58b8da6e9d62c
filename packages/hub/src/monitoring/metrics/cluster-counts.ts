import type { WorkState } from '@flotilla/core';
import { currentReport } from '@flotilla/scheduler';
import type { ClusterSet } from '../../status/cluster-sets.ts';
import { readiness } from '../../status/readiness.ts';
import type { Totals } from '../../status/totals.ts';
import { observationOf, workStatus } from '../../status/work-state.ts';

/** `queued`: no agent has answered the Work's latest change. `held`: the deletion brake holds its removal. */
export type Counted = WorkState | 'queued' | 'drifted' | 'held';

export type ClusterCounts = (cluster: string, counted: Counted) => number;

/** How many Works of each cluster are in each state. */
export function clusterCounts(totals: Totals): ClusterCounts {
  const { reader, index } = totals;
  // Templates that are placed together have the same groups, so each distinct set is walked once.
  const times = new Map<Counted, Map<ClusterSet, number>>();
  for (const key of reader.terms('works', 'template')) {
    const template = totals.of(key);
    for (const { first, clusters } of template.groups) {
      const [work, cluster] = [template.workOn(first), readiness(reader, first)];
      if (!work) continue;
      const all: (Counted | false)[] = [
        workStatus(work, cluster).state,
        !currentReport(work) && 'queued',
        observationOf(work, cluster)?.drift !== undefined && 'drifted',
        work.brake?.verdict === 'held' && 'held',
      ];
      for (const counted of all) if (counted) add(times, counted, clusters, 1);
    }
  }
  const counts = new Map<Counted, Map<string, number>>();
  for (const [counted, sets] of times)
    for (const [clusters, amount] of sets)
      for (const name of index.namesIn(clusters)) add(counts, counted, name, amount);
  return (cluster, counted) => counts.get(counted)?.get(cluster) ?? 0;
}

function add<Key>(sums: Map<Counted, Map<Key, number>>, counted: Counted, key: Key, amount: number): void {
  const own = sums.get(counted) ?? new Map<Key, number>();
  sums.set(counted, own.set(key, (own.get(key) ?? 0) + amount));
}
