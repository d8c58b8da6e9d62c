import type { QueueDepth } from '@flotilla/core';
import type { Member } from './catalog/rows.ts';

/** By cluster. A cluster is absent if its Redis does not answer. */
export type DepthsByCluster = ReadonlyMap<string, QueueDepth>;

/** Up to this many clusters, every reading is fresh. */
const alwaysFresh = 200;

/** In a larger fleet a reading is reused for this long for each cluster: 10 s at 10,000. */
const reuseMs = 1;

/** Reads the depth of every cluster's queue, for `status`, the metrics and the dashboard alike. */
export class QueueDepths {
  #last: { at: number; depths: Promise<DepthsByCluster> } | undefined;

  constructor(
    private readonly members: () => readonly Member[],
    private readonly depthOf: (member: Member) => Promise<QueueDepth>,
  ) {}

  read(): Promise<DepthsByCluster> {
    const [members, at] = [this.members(), performance.now()];
    if (!this.#last || members.length <= alwaysFresh || at - this.#last.at > members.length * reuseMs)
      this.#last = { at, depths: this.#readAll(members) };
    return this.#last.depths;
  }

  async #readAll(members: readonly Member[]): Promise<DepthsByCluster> {
    const depths = new Map<string, QueueDepth>();
    await Promise.allSettled(members.map(async (member) => depths.set(member.name, await this.depthOf(member))));
    return depths;
  }
}
