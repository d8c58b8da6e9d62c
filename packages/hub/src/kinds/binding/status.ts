import { numberAt, worstHealth, type JsonObject, type TargetStatus } from '@flotilla/core';
import type { Binding, Reader } from '@flotilla/store';
import { sizeOfSet } from '../../status/cluster-sets.ts';
import { lastSeenTime, readiness } from '../../status/readiness.ts';
import { countCopies, type Group, type TemplateTotals } from '../../status/template-totals.ts';
import { totalsOf, type Totals } from '../../status/totals.ts';
import { karmadaHealth, observationOf, placementMessage, workStatus } from '../../status/work-state.ts';
import { renderCondition } from '../views.ts';

type Entry = TargetStatus & { status?: JsonObject; lastSeenTime?: string };

/** Uses Karmada's reasons where it has them. */
const scheduledReasons: Record<Binding['state'], string> = {
  Scheduled: 'Success',
  NoCluster: 'NoClusterFit',
  Orphaned: 'Orphaned',
  Dormant: 'Dormant',
};

/** undefined unless the cluster has a Work of this binding, or is waiting for one. */
function entryOn(reader: Reader, binding: Binding, totals: TemplateTotals, name: string): Entry | undefined {
  const [work, wait] = [totals.workOn(name), totals.particulars.listedWaits.get(name)];
  const cluster = readiness(reader, name);
  const entry =
    work?.templateUid === binding.templateUid && !work.tombstone
      ? Object.assign(workStatus(work, cluster), {
          status: observationOf(work, cluster)?.status,
          lastSeenTime: lastSeenTime(cluster),
        })
      : undefined;
  return wait ? { ...entry, cluster: name, state: 'Held', message: `It is held because ${wait.reason}` } : entry;
}

function aggregatedStatusOf(all: Totals, binding: Binding): JsonObject[] {
  const totals = all.of(binding.template);
  const entries = all.index
    .namesIn(totals.clusters)
    .flatMap((name) => entryOn(all.reader, binding, totals, name) ?? []);
  return entries.map((entry) => ({
    clusterName: entry.cluster,
    applied: entry.state === 'Applied',
    appliedMessage: entry.message,
    health: karmadaHealth(entry),
    lastSeenTime: entry.lastSeenTime,
    status: entry.status,
  }));
}

/** @param binding Must be the reader's own. */
export function bindingStatus(reader: Reader, binding: Binding): JsonObject {
  const { state, generation, placements } = binding;
  const all = totalsOf(reader);
  const totals = all.of(binding.template);
  const entriesOf = (groups: readonly Group[]) =>
    groups.flatMap(({ first, size }) => {
      const entry = entryOn(reader, binding, totals, first);
      return entry ? { ...entry, size } : [];
    });
  const [entries, current] = [entriesOf(totals.groups), entriesOf(totals.wantedGroups)];
  const wanted = sizeOfSet(totals.wanted);
  const applied = countCopies(current.filter((entry) => entry.state === 'Applied'));
  const isFull = applied > 0 && applied === wanted;
  const progress = `Applied to ${applied} of ${wanted}`;
  const total = (field: string) =>
    entries.reduce((sum, { status, size }) => sum + size * (numberAt(status, field) ?? 0), 0);
  const since = Math.max(totals.reportedAt, binding.createdAt);
  const condition = (type: string, isTrue: boolean, reason: string, message = '') =>
    renderCondition({ type, status: isTrue ? 'True' : 'False', reason, message, since });
  let listed: JsonObject[] | undefined;
  return {
    schedulerObservedGeneration: generation,
    schedulerObservingAffinityName: placements[0]?.group,
    conditions: [
      condition('Scheduled', state === 'Scheduled', scheduledReasons[state], placementMessage(binding)),
      condition('FullyApplied', isFull, isFull ? 'FullyApplied' : 'NotFullyApplied', progress),
    ],
    // Worked out only if the binding is sent whole, and not for a table's row.
    get aggregatedStatus() {
      return (listed ??= aggregatedStatusOf(all, binding));
    },
    state,
    health: worstHealth(entries),
    totals: {
      clusters: wanted,
      applied,
      healthy: countCopies(current.filter(({ health }) => health?.status === 'Healthy')),
      replicas: total('replicas'),
      readyReplicas: total('readyReplicas'),
    },
  };
}
