import { matchesLabels, sameRecord, sleep } from '@flotilla/core';
import type { JsonObject, LabelSelector, ObjectKey } from '@flotilla/core';
import { isMissingRight, type MemberConnection } from '../member/connection.ts';
import { listItems } from '../member/member.ts';
import { uidOf } from '../member/metadata.ts';
import { ListWatch, type Collection } from '../watching/list-watch.ts';
import { unreadyPod, type UnreadyPod } from './unready-pods.ts';

const firstListTimeoutMs = 2000;
/** A workload's pods change together, so their changes are gathered into one reconcile. */
const debounceMs = 300;
const retryRefusedMs = 60_000;

function podsIn(namespace: string): Collection {
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods`;
  return { path, query: { fieldSelector: 'status.phase!=Succeeded' } };
}

async function unreadyAmong(pods: AsyncIterable<JsonObject>): Promise<Map<string, UnreadyPod>> {
  const found = new Map<string, UnreadyPod>();
  for await (const pod of pods) {
    const unready = unreadyPod(pod);
    if (unready) found.set(uidOf(pod), unready);
  }
  return found;
}

/** The pods of one namespace that are not ready. */
class NamespaceWatch {
  readonly selectors = new Map<ObjectKey, LabelSelector>();
  /** The latest failing pod of each workload. The pod may be gone by now. */
  readonly lastFaults = new Map<ObjectKey, UnreadyPod>();
  readonly started: Promise<unknown>;
  pods = new Map<string, UnreadyPod>();
  /** When a missing right ended the watch. */
  refusedAt = Infinity;
  readonly #watch: ListWatch;

  constructor(
    connection: MemberConnection,
    namespace: string,
    private readonly onChange: (key: ObjectKey) => void,
  ) {
    let onStarted = () => {};
    this.started = Promise.race([new Promise<void>((resolve) => (onStarted = resolve)), sleep(firstListTimeoutMs)]);
    this.#watch = new ListWatch(connection, podsIn(namespace), {
      list: async (items) => {
        const pods = await unreadyAmong(items);
        for (const uid of new Set([...this.pods.keys(), ...pods.keys()])) this.#put(uid, pods.get(uid));
        onStarted();
      },
      change: (pod, gone) => this.#put(uidOf(pod), gone ? undefined : unreadyPod(pod)),
      fail: (_timesInARow, error) => {
        onStarted();
        if (!isMissingRight(error)) return;
        this.refusedAt = Date.now();
        this.stop();
        this.pods.clear();
      },
    });
  }

  stop(): void {
    this.#watch.stop();
  }

  #put(uid: string, pod: UnreadyPod | undefined): void {
    const before = this.pods.get(uid);
    if (sameRecord(before, pod)) return;
    if (pod) this.pods.set(uid, pod);
    else this.pods.delete(uid);
    for (const [key, selector] of this.selectors) {
      const selected = [pod, before].find((one) => one && matchesLabels(selector, one.labels));
      if (selected?.isFault) this.lastFaults.set(key, selected);
      if (selected) this.onChange(key);
    }
  }
}

/**
 * Watches a namespace's pods while any workload in it is unhealthy. The workloads share one watch, since a large change
 * would otherwise open a connection for each.
 */
export class PodWatches {
  readonly #byNamespace = new Map<string, NamespaceWatch>();
  readonly #changed = new Set<ObjectKey>();
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;

  constructor(
    private readonly connection: MemberConnection,
    private readonly onChange: (keys: ObjectKey[]) => void,
  ) {}

  /** Returns the namespace's unready pods. From now on, a change to a pod that the selector matches queues the key. */
  async follow(key: ObjectKey, namespace: string, selector: LabelSelector): Promise<UnreadyPod[]> {
    if (this.#isStopped) return [];
    const known = this.#byNamespace.get(namespace);
    const watch = known && Date.now() - known.refusedAt < retryRefusedMs ? known : this.#start(namespace, known);
    watch.selectors.set(key, selector);
    await watch.started;
    return [...watch.pods.values()];
  }

  /** Lists the unready pods. Unlike the watch, a list cannot lag behind what a controller has acted on. */
  async read(namespace: string): Promise<UnreadyPod[]> {
    const pods = await unreadyAmong(listItems(this.connection, podsIn(namespace)));
    return [...pods.values()];
  }

  /** For a Job, whose controller may delete its pods a moment before it gives its verdict. */
  lastFault(key: ObjectKey, namespace: string): UnreadyPod[] {
    const pod = this.#byNamespace.get(namespace)?.lastFaults.get(key);
    return pod ? [pod] : [];
  }

  forget(key: ObjectKey, namespace: string): void {
    const watch = this.#byNamespace.get(namespace);
    watch?.lastFaults.delete(key);
    if (!watch?.selectors.delete(key) || watch.selectors.size > 0) return;
    watch.stop();
    this.#byNamespace.delete(namespace);
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    for (const watch of this.#byNamespace.values()) watch.stop();
  }

  #start(namespace: string, refused: NamespaceWatch | undefined): NamespaceWatch {
    const watch = new NamespaceWatch(this.connection, namespace, (key) => this.#notify(key));
    for (const [key, selector] of refused?.selectors ?? []) watch.selectors.set(key, selector);
    this.#byNamespace.set(namespace, watch);
    return watch;
  }

  #notify(key: ObjectKey): void {
    this.#changed.add(key);
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      const keys = [...this.#changed];
      this.#changed.clear();
      this.onChange(keys);
    }, debounceMs);
  }
}
