import { Loop, messageOf, type NamedHealthRule, type ObjectKey } from '@flotilla/core';
import { workGenerationOf, workKey } from '@flotilla/store';
import type { Dispatched, HubSide, HubStore, Member, ReleasedWork } from '@flotilla/store';
import type { Logger } from 'pino';
import { DirtySet } from './dirty-set.ts';
import { ParkedWorks } from './parked-works.ts';
import type { Prerequisites } from './prerequisites.ts';
import { placeholderFor, releasedWork } from './released.ts';

const resyncMs = 60_000;

export interface Shared {
  prerequisites(): Prerequisites;
  /** Returns the same array until a rule changes. */
  healthRules(): NamedHealthRule[];
  /** Paces the dispatchers. A server of a Redis Cluster that is slow holds up only the clusters that it stores. */
  inTurn(member: Member, run: () => Promise<void>): Promise<void>;
}

/**
 * Copies one cluster's settings and Works to that cluster's Redis keys. A Work goes once its prerequisites settle.
 * It remembers only the Works that differ from those keys: each is dirty, parked or on its way.
 */
export class ClusterDispatcher {
  /** The latest dispatch. Undefined at the start, after an error and after another hub's write, until reread. */
  #dispatched: Dispatched | undefined;
  #configured: { member: Member; healthRules: NamedHealthRule[] } | undefined;
  /** The store's era in which every Work was last checked against the cluster's keys. */
  #syncedEra: number | undefined;
  #needsResync = false;
  #isStopped = false;
  readonly #unsubscribe: () => void;
  #dirty = new DirtySet();
  readonly #parked = new ParkedWorks();
  /** Until the sync ends: the Works of which the cluster's keys were found to hold another generation. */
  readonly #outdated = new Set<ObjectKey>();
  #unparkedAt = performance.now();
  readonly #loop: Loop;

  constructor(
    private readonly store: HubStore,
    private readonly member: Member,
    private readonly shared: Shared,
    log: Logger,
  ) {
    this.#loop = new Loop(() => shared.inTurn(member, () => this.#run()), {
      everyMs: resyncMs,
      onError: (error) => {
        this.#dispatched = undefined;
        log.warn({ cluster: member.name }, `Cannot dispatch: ${messageOf(error)}`);
      },
    });
    this.#unsubscribe = store.follower.onResyncNeeded(member, () => {
      // A sync that is still running needs no restart: the fence refuses it if the keys have lost a dispatch.
      this.#needsResync ||= this.#syncedEra !== undefined;
      this.#loop.wake();
    });
    this.#loop.wake();
  }

  /** The template's Work is new, gone or of a new generation. */
  workChanged(template: ObjectKey): void {
    this.#dirty.add(template);
    this.stateChanged(template);
  }

  /** Something else has changed about the template, such as its report. That may end a wait. */
  stateChanged(template: ObjectKey): void {
    if (this.#parked.delete(template)) this.#dirty.add(template);
    this.#unpark(template);
    if (!this.#dirty.isEmpty) this.#loop.wake();
  }

  settingsChanged(): void {
    this.#loop.wake();
  }

  stop(): Promise<void> {
    this.#isStopped = true;
    this.#unsubscribe();
    return this.#loop.stop();
  }

  #unpark(blocker?: ObjectKey): void {
    for (const key of this.#parked.take(blocker)) this.#dirty.add(key);
  }

  /** Undefined once the cluster has left. */
  #currentMember() {
    const member = this.store.catalog.current.get('members', this.member.name);
    return member?.id === this.member.id ? member : undefined;
  }

  async #run(): Promise<void> {
    const { catalog } = this.store;
    const member = this.#currentMember();
    if (!member || this.#isStopped) return;
    const side = this.store.member(member);
    if (this.#needsResync) this.#dispatched = undefined;
    const dispatched = (this.#dispatched ??= await this.#readAnew(side));

    if (!(await this.#configure(side, dispatched))) return this.#startOver();
    // A stopped dispatcher is not told of changes, so it cannot know when the Works are up to date.
    if (this.#isStopped) return;
    // A HealthRule must arrive before the Works that were applied with it.
    if (this.#configured?.healthRules !== this.shared.healthRules()) return this.#loop.wake();
    // Time or a change of templates can also end a wait, so all parked Works are checked now and then.
    if (this.#dirty.isEmpty || performance.now() - this.#unparkedAt >= resyncMs) {
      this.#unparkedAt = performance.now();
      this.#unpark();
    }

    const wasSynced = this.#syncedEra === catalog.history.era;
    const batch = this.#nextBatch();
    const isSynced = wasSynced || this.#dirty.isEmpty;
    if (batch.length > 0 || isSynced !== wasSynced) {
      // Wait for durability, so that no member gets a change that a crash or failover of Redis could lose.
      const versions = batch.map(([key]) => catalog.current.get('works', workKey(member.name, key))?.version ?? 0);
      const history = await this.store.durableHistory(wasSynced ? Math.max(...versions) : catalog.current.version);
      if (!(await side.dispatch(dispatched, batch, isSynced ? history : undefined))) return this.#startOver();
      if (isSynced) this.#syncedEra = history.era;
      if (isSynced) this.#outdated.clear();
    }
    if (!this.#dirty.isEmpty) this.#loop.wake();
  }

  #startOver(): void {
    this.#dispatched = undefined;
    this.#loop.wake();
  }

  /** Reads the cluster's keys before the catalog, so that the next write is no older than what the keys hold. */
  async #readAnew(side: HubSide): Promise<Dispatched> {
    const { catalog } = this.store;
    this.#needsResync = false;
    this.#configured = undefined;
    this.#syncedEra = undefined;
    const { generations, ...dispatched } = await side.dispatched();
    await catalog.refresh();
    this.#dirty = new DirtySet();
    this.#parked.take();
    this.#outdated.clear();
    for (const work of catalog.current.find('works', 'cluster', this.member.name)) {
      const held = generations.get(work.template);
      generations.delete(work.template);
      if (held === workGenerationOf(work)) continue;
      this.#dirty.add(work.template);
      if (held !== undefined) this.#outdated.add(work.template);
    }
    for (const key of generations.keys()) {
      this.#dirty.add(key);
      this.#outdated.add(key);
    }
    return dispatched;
  }

  /** Writes the settings if they have changed. False if another hub has dispatched meanwhile, or the cluster has left. */
  async #configure(side: HubSide, dispatched: Dispatched): Promise<boolean> {
    const [member, healthRules] = [this.#currentMember(), this.shared.healthRules()];
    if (!member) return false;
    if (member === this.#configured?.member && healthRules === this.#configured.healthRules) return true;
    const { access, workers, qps } = member;
    const config = { hubName: this.store.hubName, access, workers, qps, healthRules };
    if (!(await side.configure(config, dispatched))) return false;
    this.#configured = { member, healthRules };
    return true;
  }

  /**
   * The next Works to send. Works that must wait for a prerequisite are parked. The keys may have lost a dispatch, so
   * their outdated copy of a parked Work could be older than the member's object. A placeholder replaces it.
   */
  #nextBatch(): [ObjectKey, ReleasedWork | undefined][] {
    const { current } = this.store.catalog;
    if (!this.#currentMember()) return [];
    const workOf = (key: ObjectKey) => current.get('works', workKey(this.member.name, key));
    const parkedNow = new Set<ObjectKey>();
    const isDue = (key: ObjectKey) => {
      const work = workOf(key);
      this.#parked.delete(key);
      parkedNow.delete(key);
      const blocker = work && this.shared.prerequisites().blocking(work)?.template;
      if (!blocker) return true;
      this.#parked.add(key, blocker);
      parkedNow.add(key);
      return this.#outdated.has(key);
    };
    return this.#dirty.takeBatch(isDue).map((key) => {
      const work = workOf(key);
      const released = work && releasedWork(current, work);
      return [key, released && parkedNow.has(key) ? placeholderFor(released) : released];
    });
  }
}
