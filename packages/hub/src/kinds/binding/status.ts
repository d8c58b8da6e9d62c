import { compareText, numberAt, worstHealth, type JsonObject, type TargetStatus } from '@flotilla/core';
import { wantedClusters } from '@flotilla/scheduler';
import type { Binding, MemberStatus, Work } from '@flotilla/store';
import { lastSeenTime } from '../../status/readiness.ts';
import { karmadaHealth, observationOf, placementMessage, workStatus } from '../../status/work-state.ts';
import { renderCondition } from '../views.ts';

export interface Copy {
  work: Work;
  cluster: MemberStatus;
}

type Entry = TargetStatus & { status?: JsonObject; lastSeenTime?: string };

/** Uses Karmada's reasons where it has them. */
const scheduledReasons: Record<Binding['state'], string> = {
  Scheduled: 'Success',
  NoCluster: 'NoClusterFit',
  Orphaned: 'Orphaned',
  Dormant: 'Dormant',
};

/** One entry for each cluster that has a Work, or is waiting for one. */
function entriesOf({ waitReasons = [] }: Binding, copies: readonly Copy[]): Entry[] {
  const entries = new Map<string, Entry>();
  for (const { work, cluster } of copies) {
    const status = observationOf(work, cluster)?.status;
    entries.set(work.cluster, { ...workStatus(work, cluster), status, lastSeenTime: lastSeenTime(cluster) });
  }
  for (const { cluster, reason } of waitReasons)
    entries.set(cluster, { ...entries.get(cluster), cluster, state: 'Held', message: `It is held because ${reason}` });
  return [...entries.values()].sort((a, b) => compareText(a.cluster, b.cluster));
}

export function bindingStatus(binding: Binding, copies: readonly Copy[]): JsonObject {
  const { state, generation, placements } = binding;
  const entries = entriesOf(binding, copies);
  const wanted = new Set(wantedClusters(binding));
  const current = entries.filter(({ cluster }) => wanted.has(cluster));
  const applied = current.filter((entry) => entry.state === 'Applied').length;
  const isFull = applied > 0 && applied === wanted.size;
  const progress = `Applied to ${applied} of ${wanted.size}`;
  const total = (field: string) => entries.reduce((sum, { status }) => sum + (numberAt(status, field) ?? 0), 0);
  const since = copies.reduce((latest, { work }) => Math.max(latest, work.report?.at ?? 0), binding.createdAt);
  const condition = (type: string, isTrue: boolean, reason: string, message = '') =>
    renderCondition({ type, status: isTrue ? 'True' : 'False', reason, message, since });
  return {
    schedulerObservedGeneration: generation,
    schedulerObservingAffinityName: placements[0]?.group,
    conditions: [
      condition('Scheduled', state === 'Scheduled', scheduledReasons[state], placementMessage(binding)),
      condition('FullyApplied', isFull, isFull ? 'FullyApplied' : 'NotFullyApplied', progress),
    ],
    aggregatedStatus: entries.map((entry) => ({
      clusterName: entry.cluster,
      applied: entry.state === 'Applied',
      appliedMessage: entry.message,
      health: karmadaHealth(entry),
      lastSeenTime: entry.lastSeenTime,
      status: entry.status,
    })),
    state,
    health: worstHealth(entries),
    totals: {
      clusters: wanted.size,
      applied,
      healthy: current.filter(({ health }) => health?.status === 'Healthy').length,
      replicas: total('replicas'),
      readyReplicas: total('readyReplicas'),
    },
  };
}
