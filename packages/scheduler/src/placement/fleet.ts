import { clusterKey, compareText, isCluster, type Cluster, type PropagationPolicy } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { hasAffinity } from './affinity.ts';

/** The clusters that take objects, at one moment. Many decisions share one, so each policy is placed once. */
export class Fleet {
  readonly #clusters = new Map<string, Cluster>();
  readonly #fits = new Map<PropagationPolicy, string[]>();

  constructor(reader: Reader) {
    for (const { name, leaving } of reader.all('members').sort((a, b) => compareText(a.name, b.name))) {
      const cluster = reader.get('objects', clusterKey(name))?.body;
      if (cluster && isCluster(cluster) && !leaving) this.#clusters.set(name, cluster);
    }
  }

  has(cluster: string): boolean {
    return this.#clusters.has(cluster);
  }

  /** In order of name. */
  clustersFor(policy: PropagationPolicy): string[] {
    const fits =
      this.#fits.get(policy) ??
      [...this.#clusters.values()]
        .filter((cluster) => hasAffinity(policy.spec.placement?.clusterAffinity, cluster))
        .map((cluster) => cluster.metadata.name);
    this.#fits.set(policy, fits);
    return fits;
  }
}
