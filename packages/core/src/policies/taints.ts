import { mapAt } from '../json/value.ts';
import { omit } from '../json/edit.ts';
import type { Resource } from '../objects/resource.ts';
import { timestamp } from '../time/clock.ts';
import { isCluster, taintKeys, type Taint } from './cluster.ts';

/** `key=value:Effect` */
export function formatTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}

/** A toleration of a cluster's taints or of a node's. */
export type AnyToleration = Partial<Record<'key' | 'operator' | 'value' | 'effect', string | null>>;

/** Kubernetes' rule: an empty key or effect matches any, and so does the operator Exists for the value. */
export function tolerates(toleration: AnyToleration, taint: Omit<AnyToleration, 'operator'>): boolean {
  if (toleration.effect && toleration.effect !== taint.effect) return false;
  if (toleration.key && toleration.key !== taint.key) return false;
  return toleration.operator === 'Exists' || (toleration.value ?? '') === (taint.value ?? '');
}

export function taintsOf(cluster: Resource | undefined): Taint[] {
  return (cluster && isCluster(cluster) && cluster.spec?.taints) || [];
}

export function withTaints(cluster: Resource, taints: Taint[]): Resource {
  if (taints.length === 0 && taintsOf(cluster).length === 0) return cluster;
  return { ...cluster, spec: { ...omit(mapAt(cluster, 'spec'), ['taints']), ...(taints.length > 0 && { taints }) } };
}

function withNoSchedule(cluster: Resource, key: string): Resource {
  const taints = taintsOf(cluster);
  const hasTaint = taints.some((taint) => taint.key === key && taint.effect === 'NoSchedule');
  return hasTaint ? cluster : withTaints(cluster, [...taints, { key, effect: 'NoSchedule' }]);
}

export function cordoned(cluster: Resource): Resource {
  return withNoSchedule(cluster, taintKeys.cordoned);
}

export function draining(cluster: Resource): Resource {
  return withNoSchedule(cordoned(cluster), taintKeys.draining);
}

/** Neither cordoned nor draining. */
export function uncordoned(cluster: Resource): Resource {
  const staying = taintsOf(cluster).filter(({ key }) => key !== taintKeys.cordoned && key !== taintKeys.draining);
  return withTaints(cluster, staying);
}

/** Sets `timeAdded` on a Cluster's NoExecute taints, keeping the times in `before`. Other kinds are returned unchanged. */
export function withTaintTimes(object: Resource, before: Resource | undefined, now: number): Resource {
  const since = new Map(taintsOf(before).map((taint) => [formatTaint(taint), taint.timeAdded]));
  const taints = taintsOf(object).map((taint) =>
    taint.effect === 'NoExecute' && !taint.timeAdded
      ? { ...taint, timeAdded: since.get(formatTaint(taint)) ?? timestamp(now) }
      : taint,
  );
  return withTaints(object, taints);
}
