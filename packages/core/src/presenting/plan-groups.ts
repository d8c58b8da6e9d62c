import { isFailingWait } from '../api/display-state.ts';
import type { Plan, PlannedChange } from '../api/plan.ts';
import { grouped } from '../grouping.ts';
import { stringifyJson } from '../json/text.ts';
import { keyOf } from '../objects/identity.ts';

/** A change that is the same on several clusters. */
export interface SharedChange {
  change: PlannedChange;
  clusters: string[];
  /** Each remark on the change, with the clusters to which it applies. */
  remarks: Map<string, string[]>;
}

function remarksOn({ held, check, note, warnings = [] }: PlannedChange): string[] {
  const remarks = [
    check.result === 'failed' && check.message,
    held && !isFailingWait(held.kind) && `held, because ${held.reason}`,
    check.result === 'not checked' && check.reason !== 'Offline' && `not checked: ${check.message}`,
    note,
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
  return remarks.flatMap((remark) => remark || []);
}

function groupKeyOf(change: PlannedChange): string {
  const { action, diff, held, check } = change;
  return stringifyJson([keyOf(change), action, diff, held?.kind, check.result === 'failed' && check.reason]);
}

/** Each change once, under the names of all the clusters that share it. The largest groups come first. */
export function groupSharedChanges({ clusters }: Pick<Plan, 'clusters'>): Map<string, SharedChange[]> {
  const byKey = new Map<string, SharedChange>();
  for (const { cluster, changes } of clusters) {
    for (const change of changes) {
      const groupKey = groupKeyOf(change);
      const shared: SharedChange = byKey.get(groupKey) ?? { change, clusters: [], remarks: new Map() };
      byKey.set(groupKey, shared);
      shared.clusters.push(cluster);
      for (const remark of remarksOn(change))
        shared.remarks.set(remark, [...(shared.remarks.get(remark) ?? []), cluster]);
    }
  }
  const largestFirst = [...byKey.values()].sort((a, b) => b.clusters.length - a.clusters.length);
  return grouped(largestFirst, (shared) => shared.clusters.join(', '));
}
