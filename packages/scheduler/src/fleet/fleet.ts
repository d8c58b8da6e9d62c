import { clusterKey, compareText, isCluster, type Cluster } from '@flotilla/core';
import type { Reader } from '@flotilla/store';

export interface FleetMember {
  name: string;
  cluster: Cluster;
  /** Not ready. Such a cluster comes last where there is a choice, but no workload leaves it for that alone. */
  down: boolean;
  /** When it last came up or went down. */
  since: number;
  /** No agent has reported on it, as against one that has found it not ready. */
  isUnreachable: boolean;
}

/** The clusters that take objects, at one moment. Many decisions share one. */
export class Fleet {
  /** In order of name. */
  readonly members: FleetMember[];
  /** Those that are down or have a taint. */
  readonly downOrTainted: FleetMember[];
  /** Since when at least half of the clusters have answered. Absent while most look dead, which points at the hub. */
  readonly quorumSince: number | undefined;
  readonly #byName: Map<string, FleetMember>;

  constructor(reader: Reader) {
    this.members = reader
      .all('members')
      .sort((a, b) => compareText(a.name, b.name))
      .flatMap(({ name, leaving }) => {
        const cluster = reader.get('objects', clusterKey(name))?.body;
        // A cluster that has just joined has no status, and has not been seen to fail.
        const { ready = 'True', since = 0 } = reader.get('memberStatuses', name) ?? {};
        return cluster && isCluster(cluster) && !leaving
          ? { name, cluster, down: ready !== 'True', isUnreachable: ready === 'Unknown', since }
          : [];
      });
    this.#byName = new Map(this.members.map((member) => [member.name, member]));
    this.downOrTainted = this.members.filter(({ down, cluster }) => down || cluster.spec?.taints?.length);
    const upSince = this.members.flatMap(({ down, since }) => (down ? [] : since)).sort((a, b) => a - b);
    this.quorumSince = upSince[Math.ceil(this.members.length / 2) - 1];
  }

  get(cluster: string): FleetMember | undefined {
    return this.#byName.get(cluster);
  }
}
