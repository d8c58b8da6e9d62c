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

/** What one member's objects look like now. A scope is watched for as long as a Work needs it, and no longer. */
export class Watches {
  readonly #byScope = new Map<string, Watch>();
  readonly #byKey = new Map<ObjectKey, Watch>();

  constructor(
    private readonly connection: MemberConnection,
    private readonly onChange: (keys: ObjectKey[]) => void,
    /** An object that is not followed has changed. */
    private readonly onOtherChange: () => void,
  ) {}

  /** Watches this object from now on. Tells whether that is new, in which case what was seen of it before is void. */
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

  /** Nothing if the object is not known to the watch, which does not mean that there is none. */
  get(key: ObjectKey): CacheEntry | undefined {
    return this.#current(key)?.get(key);
  }

  versionOf(key: ObjectKey): string | undefined {
    return this.#current(key)?.versionOf(key);
  }

  /** Takes in what a request showed: the object, or that there is none. */
  update(key: ObjectKey, live: JsonObject | null): void {
    const watch = this.#byKey.get(key);
    if (live && watch && isInScope(watch.scope, live)) watch.informer.update(key, live);
    else watch?.informer.discard(key);
  }

  /** Whether the next change to an object in this state would be seen. */
  covers(key: ObjectKey, live: JsonObject | null | undefined): boolean {
    const watch = this.#byKey.get(key);
    return watch !== undefined && watch.informer.isCurrent && (!live || isInScope(watch.scope, live));
  }

  /** Why the object cannot be watched, if a right is missing. */
  refusal(key: ObjectKey): MemberError | undefined {
    return this.#byKey.get(key)?.informer.refusal;
  }

  /** The objects that the watches hold and that are not followed, each with the function that gives it. */
  unfollowed(): Map<ObjectKey, () => JsonObject | undefined> {
    const others = new Map<ObjectKey, () => JsonObject | undefined>();
    for (const { informer } of this.#byScope.values()) {
      for (const key of informer.keys())
        if (!this.#byKey.has(key) && informer.versionOf(key)) others.set(key, () => informer.get(key)?.object);
    }
    return others;
  }

  /** Whether one watch holds the hub's objects of this kind in every namespace. */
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
