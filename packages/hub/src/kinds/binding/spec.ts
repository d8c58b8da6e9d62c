import { builtInKinds, compareText, grouped, kindKey, refOfKey, timestamp } from '@flotilla/core';
import type { JsonObject, ObjectRef } from '@flotilla/core';
import { byCluster, variantsOf, wantedClusters, workloadOf } from '@flotilla/scheduler';
import type { Binding, Departure, Reader, Work } from '@flotilla/store';
import { sharesOf } from '../../status/shares.ts';

const builtIn = new Set(builtInKinds.map(kindKey));

/** `web-deployment`, as in Karmada. A custom kind's name can recur in another group, so it gets the template's UID too. */
export function bindingName(ref: ObjectRef, templateUid: string): string {
  const name = `${ref.name}-${ref.kind.toLowerCase()}`;
  return builtIn.has(kindKey(ref)) ? name : `${name}-${templateUid}`;
}

/** The template's replicas, whether or not they could be placed. */
export function wantedReplicas(reader: Reader, { template, placements: [claimed] }: Binding): number | undefined {
  const object = claimed?.unplaceable === undefined ? undefined : reader.get('objects', template);
  const body = object && variantsOf(reader, object).find(({ variant }) => variant?.name === claimed?.variant)?.body;
  return body ? workloadOf(reader, body)?.replicas : claimed?.replicas;
}

function requiredBy(dependents: readonly Work[]): JsonObject[] {
  const sorted = dependents.toSorted(
    (a, b) => compareText(a.template, b.template) || compareText(a.cluster, b.cluster),
  );
  const byWorkload = grouped(sorted, ({ template }) => template);
  return [...byWorkload].map(([template, works]) => {
    const ref = refOfKey(template);
    const clusters = works.map(({ cluster }) => ({ name: cluster }));
    return { namespace: ref.namespace, name: bindingName(ref, works[0].templateUid), clusters };
  });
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

/**
 * As in Karmada, a cluster on which only a workload needs the template is under `requiredBy`, and not `clusters`.
 * @param dependents The Works of the workloads that need the template.
 */
export function bindingSpec(binding: Binding, replicas: number | undefined, dependents: Work[]): JsonObject {
  const { apiVersion, templateUid, placements, priority } = binding;
  const { kind, namespace, name } = refOfKey(binding.template);
  const terms = placements[0]?.terms;
  const shares = sharesOf(binding);
  const variantOn = (cluster: string) =>
    placements.find(({ variant, targets }) => variant && byCluster(targets).has(cluster));
  const departures = placements.flatMap((placement) => placement.departures ?? []);
  const overwrites = placements.some((placement) => placement.terms.conflictResolution === 'Overwrite');
  return {
    resource: { apiVersion, kind, namespace: namespace || undefined, name, uid: templateUid },
    replicas,
    clusters: wantedClusters({ placements }).map((cluster) => ({
      name: cluster,
      replicas: shares.get(cluster) ?? variantOn(cluster)?.replicas ?? replicas,
    })),
    placement: terms?.placement ?? undefined,
    failover: terms?.failover ?? undefined,
    suspension: terms?.suspension ?? undefined,
    propagateDeps: terms?.propagateDeps ?? undefined,
    preserveResourcesOnDeletion: terms?.preserveResourcesOnDeletion ?? undefined,
    conflictResolution: overwrites ? 'Overwrite' : 'Abort',
    schedulePriority: priority === undefined ? undefined : { priority },
    requiredBy: unlessEmpty(requiredBy(dependents)),
    gracefulEvictionTasks: unlessEmpty(departures.filter(({ purge }) => purge !== 'Alongside').map(evictionTask)),
  };
}
