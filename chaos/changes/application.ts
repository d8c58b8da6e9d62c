import { protectAnnotation, type JsonObject, type Resource } from '@flotilla/core';
import { gaugeType } from './gauge.ts';

export const clusterNames = ['member1', 'member2', 'member3'];
/** This member has a 100 ms round trip to its agents, and its Gauges' statuses change faster than that. */
export const distantCluster = 'member2';
/** This member is in pull mode: it has its own agents, which reach Redis through a hub. */
export const pullCluster = 'member3';

/**
 * The ConfigMap that every apply changes, so that no apply is a no-op. An acknowledged apply therefore moves the hub's
 * head, which makes any earlier write that is still in flight fail.
 */
export const anchor = 'anchor';
/** Annotated so that it must never be deleted. */
export const protectedName = 'protected';
/** Every member already has an object of this name that the hub does not own. */
export const foreign = 'foreign';
/** The name of the Gauge. All other objects are ConfigMaps. */
export const busy = 'busy';
export const usualNames = [anchor, 'a', 'b', busy, protectedName];
/**
 * The foreign object never applies, and removals wait for an application's writes, so this list has nothing to remove.
 */
export const clashingNames = [anchor, foreign];
export const objectNames = [...usualNames, foreign];

/** The desired state of one application. The application's name is also its namespace. */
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

/** The content that the cluster should have under this name, or undefined if the object should be absent. */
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
