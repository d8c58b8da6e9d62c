import { joinApiVersion, keyOf, pathOf } from '@flotilla/core';
import type { JsonObject, KindInfo, ObjectKey } from '@flotilla/core';
import { isMissingRight, type MemberConnection, type MemberError } from '../member/connection.ts';
import { refTo, versionOf } from '../member/metadata.ts';
import { compact, expand, type CompactObject } from './compact-object.ts';
import { ListWatch } from './list-watch.ts';

export interface Scope {
  kind: KindInfo;
  version: string;
  namespace?: string;
  labelSelector?: string;
}

interface StoredEntry extends CompactObject {
  version: string;
  /** This is the object's last state: it was deleted, or lost the label. */
  gone: boolean;
}

export interface CacheEntry {
  object: JsonObject;
  gone: boolean;
}

const isNewer = (version: string, than = '') =>
  version.length > than.length || (version.length === than.length && version > than);

/** Caches the objects of one scope on a member, from its watch and from the replies to the agent's own requests. */
export class Informer {
  /** False while the watch is down, when the cache may be stale. */
  isCurrent = false;
  /** Set while the account may not list or watch the scope. */
  refusal: MemberError | undefined;
  /** Resolves once the first list has been read and the watch is open, or either has failed. */
  readonly started: Promise<void>;
  readonly #entries = new Map<ObjectKey, StoredEntry>();
  readonly #watch: ListWatch;
  #onStarted = () => {};

  constructor(
    connection: MemberConnection,
    private readonly scope: Scope,
    /** Called with no key if any object may have changed. Returns whether a Work follows the object. */
    private readonly onChange: (key?: ObjectKey) => boolean,
  ) {
    this.started = new Promise((resolve) => (this.#onStarted = resolve));
    const collection = { path: pathOf(scope.kind, scope), query: { labelSelector: scope.labelSelector ?? '' } };
    this.#watch = new ListWatch(connection, collection, {
      list: (items) => this.#list(items),
      change: (object, gone) => this.#change(object, gone),
      fail: (timesInARow, error) => this.#fail(timesInARow, error),
      watching: () => this.#setRefusal(undefined),
    });
  }

  stop(): void {
    this.#watch.stop();
  }

  get(key: ObjectKey): CacheEntry | undefined {
    const entry = this.#entries.get(key);
    return entry && { object: expand(entry), gone: entry.gone };
  }

  keys(): Iterable<ObjectKey> {
    return this.#entries.keys();
  }

  versionOf(key: ObjectKey): string | undefined {
    const entry = this.#entries.get(key);
    return entry?.gone ? undefined : entry?.version;
  }

  /** Caches the reply to a request, which may be newer than the watch. */
  update(key: ObjectKey, object: JsonObject): void {
    if (isNewer(versionOf(object), this.#entries.get(key)?.version)) this.#put(key, object, false);
  }

  /** A request found no such object in scope. Drops the entry, unless it is the final state from a DELETED event. */
  discard(key: ObjectKey): void {
    if (!this.#entries.get(key)?.gone) this.#entries.delete(key);
  }

  /** Drops the final state of a deleted object, once no Work needs it. */
  release(key: ObjectKey): void {
    if (this.#entries.get(key)?.gone) this.#entries.delete(key);
  }

  async #list(items: AsyncIterable<JsonObject>): Promise<void> {
    const { kind, version } = this.scope;
    const unseen = new Map(this.#entries);
    for await (const item of items) {
      const object = { apiVersion: joinApiVersion(kind.group, version), kind: kind.kind, ...item };
      const key = keyOf(refTo(kind, object));
      const [before, now] = [unseen.get(key), this.#entries.get(key)];
      unseen.delete(key);
      // Trust the list even if it is older, as after an etcd restore, unless this agent has written meanwhile.
      if (before === now && (now?.gone || now?.version !== versionOf(object))) this.#putAndNotify(key, object, false);
      else if (isNewer(versionOf(object), now?.version)) this.#putAndNotify(key, object, false);
    }
    for (const [key, entry] of unseen) {
      if (entry.gone || this.#entries.get(key) !== entry) continue;
      // The object disappeared while the watch was down, so its final state is unknown.
      this.#entries.delete(key);
      this.onChange(key);
    }
    this.isCurrent = true;
  }

  #change(object: JsonObject, gone: boolean): void {
    const key = keyOf(refTo(this.scope.kind, object));
    const known = this.#entries.get(key)?.version;
    // The write that removes the label has the same version as the DELETED event that it causes.
    if (isNewer(versionOf(object), known) || (gone && versionOf(object) === known))
      this.#putAndNotify(key, object, gone);
  }

  #setRefusal(refusal: MemberError | undefined): void {
    const hasChanged = refusal?.message !== this.refusal?.message;
    this.refusal = refusal;
    this.#onStarted();
    if (hasChanged) this.onChange();
  }

  #fail(timesInARow: number, error: unknown): void {
    this.isCurrent = false;
    this.#setRefusal(isMissingRight(error) ? error : this.refusal);
    // The next list makes up for one failure. After two, the executor polls the objects until the watch is back.
    if (timesInARow === 2) this.onChange();
  }

  #putAndNotify(key: ObjectKey, object: JsonObject, gone: boolean): void {
    this.#put(key, object, gone);
    if (!this.onChange(key)) this.release(key);
  }

  #put(key: ObjectKey, object: JsonObject, gone: boolean): void {
    const { common, own } = compact(object);
    this.#entries.set(key, { common, own, version: versionOf(object), gone });
  }
}
