import { clusterKey, compareText, isCluster, type Cluster } from '@flotilla/core';
import type { Reader } from '@flotilla/store';

export interface FleetMember {
  name: string;
  cluster: Cluster;
  /** Not ready. Such a cluster comes last where there is a choice, but no workload leaves it for that alone. */
  down: boolean;
  /** When the cluster last came up or went down. */
  since: number;
  /** No agent reports on the cluster. False if an agent reports that it is not ready. */
  isUnreachable: boolean;
}

/** The clusters that are joined and not leaving. The decisions of a round share one Fleet. */
export class Fleet {
  /** In order of name. */
  readonly members: FleetMember[];
  readonly downOrTainted: FleetMember[];
  /** Since when at least half the clusters have been up. Undefined while most are down, as the hub may be at fault. */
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
