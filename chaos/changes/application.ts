import { protectAnnotation, type JsonObject, type Resource } from '@flotilla/core';
import { gaugeType } from './gauge.ts';

export const clusterNames = ['member1', 'member2', 'member3'];
/** It is 100 ms from the agents, and has statuses that are written faster than that. */
export const distantCluster = 'member2';
/** It has agents of its own, which reach Redis through a hub. */
export const pullCluster = 'member3';

/**
 * The ConfigMap that every apply changes. So no apply is a no-op, and one that is acknowledged moves the hub's head,
 * which shuts out any earlier write that is still on its way.
 */
export const anchor = 'anchor';
/** Annotated so that it must never be deleted. */
export const protectedName = 'protected';
/** Someone else has made one of this name on every member. */
export const foreign = 'foreign';
/** A Gauge. All the others are ConfigMaps. */
export const busy = 'busy';
export const usualNames = [anchor, 'a', 'b', busy, protectedName];
/** The foreign name is never applied, so the removals of an application with more in it would rightly wait for ever. */
export const clashingNames = [anchor, foreign];
export const objectNames = [...usualNames, foreign];

/** All that one application should be. Its name is also its namespace. */
export interface State {
  /** The version of each object that it has. */
  versions: Record<string, number>;
  clusters: string[];
  /** Sets a field of every object on one cluster. */
  override: { cluster: string; version: number };
}

export const emptyState: State = { versions: {}, clusters: clusterNames, override: { cluster: 'member1', version: 0 } };

/** The text by which an object's data is compared and shown. */
export function contentOf(data: JsonObject): string {
  return Object.keys(data)
    .sort()
    .map((key) => `${key}=${JSON.stringify(data[key])}`)
    .join(' ');
}

/** What the cluster should have under this name, if anything. */
export function wantedOn(cluster: string, name: string, { versions, clusters, override }: State): string | undefined {
  const version = versions[name];
  if (version === undefined || !clusters.includes(cluster)) return undefined;
  return contentOf({ version: `${version}`, override: override.cluster === cluster ? `${override.version}` : 'none' });
}

const configMapType = { apiVersion: 'v1', kind: 'ConfigMap' };

export const typeOf = (name: string) => (name === busy ? gaugeType : configMapType);

export function objectOf(namespace: string, name: string, data: JsonObject): Resource {
  const annotations = name === protectedName ? { annotations: { [protectAnnotation]: 'true' } } : {};
  return { ...typeOf(name), metadata: { name, namespace, ...annotations }, data };
}

export function manifestsOf(namespace: string, strategy: string, { versions, override }: State): Resource[] {
  const metadata = { name: 'all', namespace };
  const resourceSelectors = [configMapType, gaugeType];
  const rule = {
    targetCluster: { clusterNames: [override.cluster] },
    overriders: { plaintext: [{ operator: 'replace', path: '/data/override', value: `${override.version}` }] },
  };
  return [
    ...Object.entries(versions).map(([name, version]) =>
      objectOf(namespace, name, { version: `${version}`, override: 'none' }),
    ),
    { apiVersion: 'flotilla.dev/v1alpha1', kind: 'ApplyPolicy', metadata, spec: { resourceSelectors, strategy } },
    {
      apiVersion: 'policy.karmada.io/v1alpha1',
      kind: 'OverridePolicy',
      metadata,
      spec: { resourceSelectors, overrideRules: [rule] },
    },
  ];
}
