import { Loop, messageOf, type NamedHealthRule, type ObjectKey } from '@flotilla/core';
import { stampOf, workKey, type Dispatched, type HubStore, type Member, type ReleasedWork } from '@flotilla/store';
import type { Logger } from 'pino';
import { Checklist } from './checklist.ts';
import type { Prerequisites } from './prerequisites.ts';
import { releasedWork } from './released.ts';
import type { Turnstile } from './turnstile.ts';

const resyncMs = 60_000;

/** What is the same for every cluster, and so is worked out once. */
export interface Shared {
  prerequisites(): Prerequisites;
  /** The same list for as long as no rule changes. */
  healthRules(): NamedHealthRule[];
}

/** Copies one cluster's settings and Works to that cluster's keys, each Work once its prerequisites have settled. */
export class ClusterDispatcher {
  /** Unknown at the start, after an error, and when someone else has written. It is then read anew. */
  #dispatched: Dispatched | undefined;
  #configured: { member: Member; healthRules: NamedHealthRule[] } | undefined;
  #synced: Dispatched | undefined;
  readonly #toCheck = new Checklist();
  /** The parked Works, by the one that they wait for. */
  readonly #parked = new Map<ObjectKey, Set<ObjectKey>>();
  #unparkedAt = performance.now();
  readonly #loop: Loop;

  constructor(
    private readonly store: HubStore,
    private readonly member: Member,
    private readonly shared: Shared,
    turnstile: Turnstile,
    log: Logger,
  ) {
    this.#loop = new Loop(() => turnstile.pass().then(() => this.#run()), {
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

    const healthRules = this.shared.healthRules();
    if (member !== this.#configured?.member || healthRules !== this.#configured.healthRules || !this.#dispatched) {
      await side.configure({ hubName, access: member.access, workers: member.workers, qps: member.qps, healthRules });
      this.#configured = { member, healthRules };
    }
    if (!this.#dispatched) {
      // The cluster's keys first, then the catalog: what is written next is no older than what they hold.
      const dispatched = await side.dispatched();
      await catalog.refresh();
      for (const key of dispatched.stamps.keys()) this.#toCheck.add(key);
      for (const { template } of catalog.current.find('works', 'cluster', member.name)) this.#toCheck.add(template);
      this.#dispatched = dispatched;
    }
    // A rule must be there before the Works that were applied with it.
    if (healthRules !== this.shared.healthRules()) return this.#loop.wake();
    // A Work can also stop waiting through time or a change of templates alone, so now and then look at them all.
    if (this.#toCheck.isEmpty || performance.now() - this.#unparkedAt >= resyncMs) {
      this.#unparkedAt = performance.now();
      for (const blocker of this.#parked.keys()) this.#unpark(blocker);
    }

    const dispatched = this.#dispatched;
    const batch = this.#nextBatch(dispatched);
    const isLastBatch = this.#toCheck.isEmpty;
    if (batch.length > 0) await this.store.replicated();
    if (batch.length > 0 && !(await side.dispatch(dispatched, batch))) this.#dispatched = undefined;
    else if (isLastBatch && this.#synced !== dispatched) await side.markSynced((this.#synced = dispatched));
    if (!this.#toCheck.isEmpty || !this.#dispatched) this.#loop.wake();
  }

  /** Parks those that must wait. */
  #nextBatch({ stamps }: Dispatched): [ObjectKey, ReleasedWork | undefined][] {
    const { current } = this.store.catalog;
    if (current.get('members', this.member.name)?.id !== this.member.id) return [];
    const workOf = (key: ObjectKey) => current.get('works', workKey(this.member.name, key));
    const isDue = (key: ObjectKey) => {
      const work = workOf(key);
      if (stamps.get(key) === (work && stampOf(work))) return false;
      const blocker = work && this.shared.prerequisites().blocking(work)?.template;
      if (blocker) this.#parked.set(blocker, (this.#parked.get(blocker) ?? new Set<ObjectKey>()).add(key));
      return !blocker;
    };
    return this.#toCheck.takeBatch(isDue).map((key) => {
      const work = workOf(key);
      return [key, work && releasedWork(current, work)];
    });
  }
}
