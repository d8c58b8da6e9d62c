import { builtInKinds, compareText, kindKey, refOfKey, timestamp } from '@flotilla/core';
import type { JsonObject, ObjectRef } from '@flotilla/core';
import { wantedClusters, workloadOf } from '@flotilla/scheduler';
import type { Binding, Departure, Reader, Work } from '@flotilla/store';

const builtIn = new Set(builtInKinds.map(kindKey));

/** `web-deployment`, as in Karmada. A custom kind's name can recur in another group, so it gets the template's UID too. */
export function bindingName(ref: ObjectRef, templateUid: string): string {
  const name = `${ref.name}-${ref.kind.toLowerCase()}`;
  return builtIn.has(kindKey(ref)) ? name : `${name}-${templateUid}`;
}

/** What a binding's spec shows of other rows. */
export interface SpecFacts {
  /** The template's replicas, whether or not they could be placed. */
  replicas?: number;
  /** The Works of the workloads that need the template. */
  needers: Work[];
}

export function wantedReplicas(reader: Reader, { template, placements: [claimed] }: Binding): number | undefined {
  const body = claimed?.unplaceable === undefined ? undefined : reader.get('objects', template)?.body;
  return body ? workloadOf(reader, body)?.replicas : claimed?.replicas;
}

export function specFacts(reader: Reader, binding: Binding): SpecFacts {
  const needers = binding.required ? reader.find('works', 'needs', binding.template) : [];
  return { replicas: wantedReplicas(reader, binding), needers };
}

/** By cluster, where replicas are divided. If applications share a workload, the largest share serves them all. */
export function sharesOf({ placements }: Binding): Map<string, number> {
  const largest = new Map<string, number>();
  for (const { cluster, replicas = Infinity } of placements.flatMap(({ targets }) => targets))
    largest.set(cluster, Math.max(replicas, largest.get(cluster) ?? 0));
  return new Map([...largest].filter(([, share]) => share < Infinity));
}

function requiredBy(needers: readonly Work[]): JsonObject[] {
  const byWorkload = new Map<string, { namespace: string; name: string; clusters: { name: string }[] }>();
  for (const work of needers.toSorted(
    (a, b) => compareText(a.template, b.template) || compareText(a.cluster, b.cluster),
  )) {
    const ref = refOfKey(work.template);
    const entry = byWorkload.get(work.template) ?? {
      namespace: ref.namespace,
      name: bindingName(ref, work.templateUid),
      clusters: [],
    };
    entry.clusters.push({ name: work.cluster });
    byWorkload.set(work.template, entry);
  }
  return [...byWorkload.values()];
}

/** Uses Karmada's reasons where it has them. */
const evictionReasons: Record<Departure['cause'], string> = {
  Down: 'TaintUntolerated',
  Tainted: 'TaintUntolerated',
  Unhealthy: 'ApplicationFailure',
  Drained: 'Drained',
  Rescheduled: 'Rescheduled',
};

function evictionTask({ cluster, cause, reason, since, replicas, purge, deadline }: Departure): JsonObject {
  return {
    fromCluster: cluster,
    purgeMode: purge,
    replicas,
    reason: evictionReasons[cause],
    message: reason,
    producer: 'flotilla',
    creationTimestamp: timestamp(since),
    gracePeriodSeconds: deadline && Math.round((deadline - since) / 1000),
    suppressDeletion: purge === 'Never' || undefined,
  };
}

const unlessEmpty = (list: JsonObject[]) => (list.length > 0 ? list : undefined);

/** As in Karmada, a cluster on which only a workload needs the template is under `requiredBy`, and not `clusters`. */
export function bindingSpec(binding: Binding, { replicas, needers }: SpecFacts): JsonObject {
  const { apiVersion, templateUid, placements, priority } = binding;
  const { kind, namespace, name } = refOfKey(binding.template);
  const terms = placements[0]?.terms;
  const shares = sharesOf(binding);
  const departures = placements.flatMap((placement) => placement.departures ?? []);
  const overwrites = placements.some((placement) => placement.terms.conflictResolution === 'Overwrite');
  return {
    resource: { apiVersion, kind, namespace: namespace || undefined, name, uid: templateUid },
    replicas,
    clusters: wantedClusters({ placements }).map((cluster) => ({
      name: cluster,
      replicas: shares.get(cluster) ?? replicas,
    })),
    placement: terms?.placement ?? undefined,
    failover: terms?.failover ?? undefined,
    suspension: terms?.suspension ?? undefined,
    propagateDeps: terms?.propagateDeps ?? undefined,
    preserveResourcesOnDeletion: terms?.preserveResourcesOnDeletion ?? undefined,
    conflictResolution: overwrites ? 'Overwrite' : 'Abort',
    schedulePriority: priority === undefined ? undefined : { priority },
    requiredBy: unlessEmpty(requiredBy(needers)),
    gracefulEvictionTasks: unlessEmpty(departures.filter(({ purge }) => purge !== 'Alongside').map(evictionTask)),
  };
}
