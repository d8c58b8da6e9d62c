import { joinApiVersion, keyOf, listAt, mapAt, parseJson, pathOf, stringifyJson } from '@flotilla/core';
import type { JsonObject, KindInfo, ObjectKey } from '@flotilla/core';
import { isMissingRight, type MemberConnection, type MemberError } from '../member/connection.ts';
import { refTo, versionOf } from '../member/metadata.ts';
import { ListWatch } from './list-watch.ts';

export interface Scope {
  kind: KindInfo;
  version: string;
  namespace?: string;
  labelSelector?: string;
}

interface StoredEntry {
  /** As JSON, which takes a fraction of the memory, and outside the heap, which is let grow by a share of its size. */
  bytes: Uint8Array;
  version: string;
  /** This is its last state: it was deleted, or lost the label. */
  gone: boolean;
}

export interface CacheEntry {
  object: JsonObject;
  gone: boolean;
}

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

const isNewer = (version: string, than = '') =>
  version.length > than.length || (version.length === than.length && version > than);

/** Holds the objects of one scope on a member, as its watch and the agent's own requests last showed them. */
export class Informer {
  /** False while the watch is down, when what it holds may be stale. */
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
    /** Given no key, any object may have changed. Answers whether the object is of interest. */
    private readonly onChange: (key?: ObjectKey) => boolean,
  ) {
    this.started = new Promise((resolve) => (this.#onStarted = resolve));
    const collection = { path: pathOf(scope.kind, scope), query: { labelSelector: scope.labelSelector ?? '' } };
    this.#watch = new ListWatch(connection, collection, {
      list: (pages) => this.#list(pages),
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
    return entry && { object: mapAt(parseJson(decoder.decode(entry.bytes))), gone: entry.gone };
  }

  keys(): Iterable<ObjectKey> {
    return this.#entries.keys();
  }

  versionOf(key: ObjectKey): string | undefined {
    const entry = this.#entries.get(key);
    return entry?.gone ? undefined : entry?.version;
  }

  /** Takes in the member's answer to a request, which may be ahead of the watch. */
  update(key: ObjectKey, object: JsonObject): void {
    if (isNewer(versionOf(object), this.#entries.get(key)?.version)) this.#put(key, object, false);
  }

  /** The member has said that there is no such object in scope. What the watch last saw of it was not its end. */
  discard(key: ObjectKey): void {
    if (!this.#entries.get(key)?.gone) this.#entries.delete(key);
  }

  release(key: ObjectKey): void {
    if (this.#entries.get(key)?.gone) this.#entries.delete(key);
  }

  async #list(pages: AsyncIterable<JsonObject>): Promise<void> {
    const { kind, version } = this.scope;
    const unseen = new Map(this.#entries);
    for await (const page of pages) {
      for (const item of listAt(page, 'items')) {
        const object = { apiVersion: joinApiVersion(kind.group, version), kind: kind.kind, ...mapAt(item) };
        const key = this.#keyOf(object);
        const [before, now] = [unseen.get(key), this.#entries.get(key)];
        unseen.delete(key);
        // The list is believed even if it is older, as after a restore, unless this agent has written meanwhile.
        if (before === now && (now?.gone || now?.version !== versionOf(object))) this.#putAndNotify(key, object, false);
        else if (isNewer(versionOf(object), now?.version)) this.#putAndNotify(key, object, false);
      }
    }
    for (const [key, entry] of unseen) {
      if (entry.gone || this.#entries.get(key) !== entry) continue;
      // Its last state was not seen.
      this.#entries.delete(key);
      this.onChange(key);
    }
    this.isCurrent = true;
  }

  #change(object: JsonObject, gone: boolean): void {
    const key = this.#keyOf(object);
    const known = this.#entries.get(key)?.version;
    // The write that takes the label away has the same version as the DELETED that it causes.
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
    // One failure is mended by the list that follows. After two, the objects are read one by one until it works.
    if (timesInARow === 2) this.onChange();
  }

  #putAndNotify(key: ObjectKey, object: JsonObject, gone: boolean): void {
    this.#put(key, object, gone);
    if (!this.onChange(key)) this.release(key);
  }

  #put(key: ObjectKey, object: JsonObject, gone: boolean): void {
    this.#entries.set(key, { bytes: encoder.encode(stringifyJson(object)), version: versionOf(object), gone });
  }

  #keyOf(object: JsonObject): ObjectKey {
    return keyOf(refTo(this.scope.kind, object));
  }
}
