import { isKind, pathOf, sleep, type GroupKind, type JsonObject, type ObjectKey } from '@flotilla/core';
import type { MemberConnection, MemberError } from '../member/connection.ts';
import { labelOf } from '../member/metadata.ts';
import { Informer, type Scope, type CacheEntry } from './informer.ts';

const firstListTimeoutMs = 3000;

interface Watch {
  id: string;
  scope: Scope;
  informer: Informer;
  ready: Promise<unknown>;
  keys: Set<ObjectKey>;
}

/** The watch cache of one member. A scope is watched only while a Work needs it. */
export class Watches {
  readonly #byScope = new Map<string, Watch>();
  readonly #byKey = new Map<ObjectKey, Watch>();

  constructor(
    private readonly connection: MemberConnection,
    private readonly onChange: (keys: ObjectKey[]) => void,
    /** Called when an object that no Work follows has changed. */
    private readonly onOtherChange: () => void,
  ) {}

  /** Watches this object from now on. Returns true if that is new, in which case earlier reads may be outdated. */
  async follow(key: ObjectKey, scope: Scope): Promise<boolean> {
    const id = `${pathOf(scope.kind, scope)}?${scope.labelSelector ?? ''}`;
    if (this.#byKey.get(key)?.id === id) return false;
    this.forget(key);
    const watch = this.#byScope.get(id) ?? this.#start(id, scope);
    watch.keys.add(key);
    this.#byKey.set(key, watch);
    await watch.ready;
    return true;
  }

  forget(key: ObjectKey): void {
    const watch = this.#byKey.get(key);
    if (!watch) return;
    this.#byKey.delete(key);
    watch.keys.delete(key);
    watch.informer.release(key);
    if (watch.keys.size > 0) return;
    watch.informer.stop();
    this.#byScope.delete(watch.id);
  }

  /** Undefined on a cache miss, which does not mean that the object is absent. */
  get(key: ObjectKey): CacheEntry | undefined {
    return this.#current(key)?.get(key);
  }

  versionOf(key: ObjectKey): string | undefined {
    return this.#current(key)?.versionOf(key);
  }

  /** Caches the reply to a request. Null means that the object does not exist. */
  update(key: ObjectKey, live: JsonObject | null): void {
    const watch = this.#byKey.get(key);
    if (live && watch && isInScope(watch.scope, live)) watch.informer.update(key, live);
    else watch?.informer.discard(key);
  }

  /** Whether a watch would see the next change to an object in this state. */
  covers(key: ObjectKey, live: JsonObject | null | undefined): boolean {
    const watch = this.#byKey.get(key);
    return watch !== undefined && watch.informer.isCurrent && (!live || isInScope(watch.scope, live));
  }

  /** Why the object cannot be watched, if a right is missing. */
  refusal(key: ObjectKey): MemberError | undefined {
    return this.#byKey.get(key)?.informer.refusal;
  }

  /** The cached objects that no Work follows, each as a function that parses it. */
  unfollowed(): Map<ObjectKey, () => JsonObject | undefined> {
    const others = new Map<ObjectKey, () => JsonObject | undefined>();
    for (const { informer } of this.#byScope.values()) {
      for (const key of informer.keys())
        if (!this.#byKey.has(key) && informer.versionOf(key)) others.set(key, () => informer.get(key)?.object);
    }
    return others;
  }

  /** Whether one watch covers the hub's objects of this kind in every namespace. */
  watchesAllOf(kind: GroupKind): boolean {
    return [...this.#byScope.values()].some(({ scope }) => isKind(scope.kind, kind) && !scope.namespace);
  }

  stop(): void {
    for (const key of this.#byKey.keys()) this.forget(key);
  }

  #current(key: ObjectKey): Informer | undefined {
    const informer = this.#byKey.get(key)?.informer;
    return informer?.isCurrent ? informer : undefined;
  }

  #start(id: string, scope: Scope): Watch {
    const keys = new Set<ObjectKey>();
    const informer = new Informer(this.connection, scope, (key) => {
      const changed = key === undefined ? [...keys] : keys.has(key) ? [key] : [];
      if (changed.length > 0) this.onChange(changed);
      else this.onOtherChange();
      return changed.length > 0;
    });
    const watch = { id, scope, informer, keys, ready: Promise.race([informer.started, sleep(firstListTimeoutMs)]) };
    this.#byScope.set(id, watch);
    return watch;
  }
}

function isInScope({ labelSelector }: Scope, live: JsonObject): boolean {
  const [label, value] = labelSelector?.split('=') ?? [];
  return label === undefined || labelOf(live, label) === value;
}
