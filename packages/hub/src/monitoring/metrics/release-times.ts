import type { ObjectKey } from '@flotilla/core';
import { workKey, type Change, type Reader, type Work } from '@flotilla/store';
import { isQueued } from '../../status/work-state.ts';

interface Releases {
  /** By template, oldest first. Counted from the start, since a small integer takes no memory of its own. */
  times: Map<ObjectKey, number>;
  /** How many of those Works no agent has answered. */
  queued: number;
}

/** When each Work got its current generation, for those that were released since `start` and are not applied yet. */
export class ReleaseTimes {
  readonly #clusters = new Map<string, Releases>();

  constructor(private readonly start: number) {}

  follow({ before, after }: Change<'works'>, now: number): void {
    const work = after ?? before;
    if (!work) return;
    const releases = this.#clusters.get(work.cluster) ?? { times: new Map<ObjectKey, number>(), queued: 0 };
    const { times } = releases;
    if (times.has(work.template)) releases.queued -= Number(isQueued(before));
    if (after?.generation !== before?.generation) {
      times.delete(work.template);
      if (after) times.set(work.template, now - this.start);
    }
    if (times.has(work.template)) releases.queued += Number(isQueued(after));
    if (times.size > 0) this.#clusters.set(work.cluster, releases);
    else this.#clusters.delete(work.cluster);
  }

  /** Forgets a Work that is applied, and returns when it was released. */
  finish(work: Work): number | undefined {
    const times = this.#clusters.get(work.cluster)?.times;
    const time = times?.get(work.template);
    if (time === undefined || isQueued(work)) return undefined;
    times?.delete(work.template);
    if (times?.size === 0) this.#clusters.delete(work.cluster);
    return this.start + time;
  }

  /**
   * When the oldest of a cluster's queued Works was released. That is `start` if its release was not seen.
   * @param queued How many the cluster has.
   */
  oldest(reader: Reader, cluster: string, queued: number): number | undefined {
    const releases = this.#clusters.get(cluster);
    if (queued === 0) return undefined;
    if (releases?.queued !== queued) return this.start;
    for (const [template, time] of releases.times)
      if (isQueued(reader.get('works', workKey(cluster, template)))) return this.start + time;
    return undefined;
  }
}
