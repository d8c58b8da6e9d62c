import { Loop, messageOf, type ObjectKey } from '@flotilla/core';
import {
  stampOf,
  workKey,
  type Dispatched,
  type HubStore,
  type Member,
  type ReleasedWork,
  type Work,
} from '@flotilla/store';
import type { Logger } from 'pino';
import type { Prerequisites } from './prerequisites.ts';

const worksPerBatch = 100;
const resyncMs = 60_000;

/** Copies one cluster's settings and Works to that cluster's keys, each Work once its prerequisites have settled. */
export class ClusterDispatcher {
  /** Unknown at the start, after an error, and when someone else has written. It is then read anew. */
  #dispatched: Dispatched | undefined;
  #configured: Member | undefined;
  readonly #toCheck = new Set<ObjectKey>();
  /** The parked Works, by the one that they wait for. */
  readonly #parked = new Map<ObjectKey, Set<ObjectKey>>();
  readonly #loop: Loop;

  constructor(
    private readonly store: HubStore,
    private readonly member: Member,
    private readonly prerequisites: () => Prerequisites,
    log: Logger,
  ) {
    this.#loop = new Loop(() => this.#run(), {
      everyMs: resyncMs,
      onError: (error) => {
        this.#dispatched = undefined;
        log.warn({ cluster: member.name }, `Cannot dispatch: ${messageOf(error)}`);
      },
    });
    this.#loop.wake();
  }

  workChanged(template: ObjectKey): void {
    this.#toCheck.add(template);
    this.#unpark(template);
    this.#loop.wake();
  }

  settingsChanged(): void {
    this.#loop.wake();
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }

  #unpark(blocker: ObjectKey): void {
    for (const key of this.#parked.get(blocker) ?? []) this.#toCheck.add(key);
    this.#parked.delete(blocker);
  }

  async #run(): Promise<void> {
    const { catalog, hubName } = this.store;
    const member = catalog.current.get('members', this.member.name);
    if (member?.id !== this.member.id) return;
    const side = this.store.member(member);

    if (member !== this.#configured || !this.#dispatched) {
      await side.configure({ hubName, access: member.access, workers: member.workers, qps: member.qps });
      this.#configured = member;
    }
    if (!this.#dispatched) {
      // The cluster's keys first, then the catalog: what is written next is no older than what they hold.
      const dispatched = await side.dispatched();
      await catalog.refresh();
      for (const key of dispatched.stamps.keys()) this.#toCheck.add(key);
      for (const { template } of catalog.current.find('works', 'cluster', member.name)) this.#toCheck.add(template);
      this.#dispatched = dispatched;
    }
    // A Work can also stop waiting through a change of templates alone, so with nothing else to do, look at them all.
    if (this.#toCheck.size === 0) for (const blocker of this.#parked.keys()) this.#unpark(blocker);

    const batch = this.#nextBatch(this.#dispatched);
    if (batch.length > 0 && !(await side.dispatch(this.#dispatched, batch))) this.#dispatched = undefined;
    if (this.#toCheck.size > 0 || !this.#dispatched) this.#loop.wake();
  }

  #nextBatch({ stamps }: Dispatched): [ObjectKey, ReleasedWork | undefined][] {
    const { current } = this.store.catalog;
    if (current.get('members', this.member.name)?.id !== this.member.id) return [];
    const batch: [ObjectKey, ReleasedWork | undefined][] = [];
    for (const key of this.#toCheck) {
      if (batch.length === worksPerBatch) break;
      this.#toCheck.delete(key);
      const work = current.get('works', workKey(this.member.name, key));
      if (stamps.get(key) === (work && stampOf(work))) continue;
      const blocker = work && this.prerequisites().blocking(work)?.template;
      if (blocker) this.#parked.set(blocker, (this.#parked.get(blocker) ?? new Set<ObjectKey>()).add(key));
      else batch.push([key, work && this.#released(work)]);
    }
    return batch;
  }

  #released({ id, generation, template, templateUid, revision, options, tombstone }: Work): ReleasedWork {
    const { current } = this.store.catalog;
    const manifest = current.get('revisions', revision)?.manifest;
    if (!manifest) throw new Error(`Work ${id} refers to revision ${revision}, which is not stored`);
    const former = current.get('formerMembers', this.member.clusterUid);
    const isFromBefore = former && (current.get('objects', template)?.createdAt ?? Infinity) <= former.leftAt;
    return {
      id,
      generation,
      templateUid,
      revision,
      manifest,
      options,
      tombstone: tombstone && { keep: tombstone.keep, unmark: tombstone.unmark },
      formerUid: isFromBefore ? former.uids[template] : undefined,
    };
  }
}
