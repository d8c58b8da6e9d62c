import { setTimeout } from 'node:timers/promises';
import {
  joinApiVersion,
  keyOf,
  listAt,
  mapAt,
  numberAt,
  parseJson,
  pathOf,
  stringAt,
  stringifyJson,
} from '@flotilla/core';
import type { Json, JsonObject, KindInfo, ObjectKey } from '@flotilla/core';
import { hasStatus, MemberError, type MemberConnection } from '../member/connection.ts';
import { listPages } from '../member/member.ts';

export interface Scope {
  kind: KindInfo;
  version: string;
  namespace?: string;
  labelSelector?: string;
}

/** Kept as text, which takes a fraction of the memory. */
interface Entry {
  text: string;
  version: string;
  /** This is its last state: it was deleted, or lost the label. */
  gone: boolean;
}

export interface Sighting {
  object: JsonObject;
  gone: boolean;
}

/** Short, so that a connection that died silently is soon noticed. */
const watchSeconds = 30;

const versionOf = (object: Json | undefined) => stringAt(object, 'metadata', 'resourceVersion') ?? '';
const isNewer = (version: string, than = '') =>
  version.length > than.length || (version.length === than.length && version > than);

/** Follows the objects of one scope on a member: lists them, watches from there, and starts over whenever it must. */
export class Informer {
  /** False while the watch is down, when what it holds may be stale. */
  isCurrent = false;
  /** Resolves once the first list has been read, or has failed. */
  readonly started: Promise<void>;
  readonly #entries = new Map<ObjectKey, Entry>();
  readonly #stop = new AbortController();

  constructor(
    private readonly connection: MemberConnection,
    private readonly scope: Scope,
    /** Given no key, any object may have changed. Answers whether the object is of interest. */
    private readonly onChange: (key?: ObjectKey) => boolean,
  ) {
    this.started = new Promise((resolve) => void this.#run(resolve));
  }

  stop(): void {
    this.#stop.abort();
  }

  get(key: ObjectKey): Sighting | undefined {
    const entry = this.#entries.get(key);
    return entry && { object: mapAt(parseJson(entry.text)), gone: entry.gone };
  }

  versionOf(key: ObjectKey): string | undefined {
    const entry = this.#entries.get(key);
    return entry?.gone ? undefined : entry?.version;
  }

  /** Takes in the member's answer to a request, which may be ahead of the watch. */
  learn(key: ObjectKey, object: JsonObject): void {
    if (isNewer(versionOf(object), this.#entries.get(key)?.version)) this.#put(key, object, false);
  }

  /** The member has said that there is no such object in scope. What the watch last saw of it was not its end. */
  discard(key: ObjectKey): void {
    if (!this.#entries.get(key)?.gone) this.#entries.delete(key);
  }

  release(key: ObjectKey): void {
    if (this.#entries.get(key)?.gone) this.#entries.delete(key);
  }

  async #run(onStarted: () => void): Promise<void> {
    const { signal } = this.#stop;
    for (let failures = 0; !signal.aborted;) {
      try {
        let version = await this.#list();
        this.isCurrent = true;
        onStarted();
        for (;;) {
          const startedAt = Date.now();
          version = await this.#watch(version, () => (failures = 0));
          if (Date.now() - startedAt > 1000) failures = 0;
          else await setTimeout(100, undefined, { signal });
        }
      } catch (error) {
        this.isCurrent = false;
        onStarted();
        // One failure is mended by the list that follows. After two, the objects are read one by one until it works.
        if (++failures === 2 && !signal.aborted) this.onChange();
        const pauseMs = failures === 1 && hasStatus(error, 0, 410) ? 0 : Math.min(50 * 2 ** failures, 3000);
        await setTimeout(pauseMs, undefined, { signal }).catch(() => {});
      }
    }
  }

  async #list(): Promise<string> {
    const { kind, version, namespace, labelSelector = '' } = this.scope;
    const unseen = new Map(this.#entries);
    let listVersion = '';
    for await (const page of listPages(this.connection, {
      path: pathOf(kind, { version, namespace }),
      query: { labelSelector },
    })) {
      listVersion = versionOf(page);
      for (const item of listAt(page, 'items')) {
        const object = { apiVersion: joinApiVersion(kind.group, version), kind: kind.kind, ...mapAt(item) };
        const key = this.#keyOf(object);
        const [before, now] = [unseen.get(key), this.#entries.get(key)];
        unseen.delete(key);
        // The list is believed even if it is older, as after a restore, unless this agent has written meanwhile.
        if (before === now && (now?.gone || now?.version !== versionOf(object))) this.#tell(key, object, false);
        else if (isNewer(versionOf(object), now?.version)) this.#tell(key, object, false);
      }
    }
    for (const [key, entry] of unseen) {
      if (entry.gone || this.#entries.get(key) !== entry) continue;
      // Its last state was not seen.
      this.#entries.delete(key);
      this.onChange(key);
    }
    return listVersion;
  }

  /** Gives the version from which to go on. */
  async #watch(from: string, onEvent: () => void): Promise<string> {
    const { kind, version, namespace, labelSelector = '' } = this.scope;
    const query = {
      watch: 'true',
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(watchSeconds),
      resourceVersion: from,
      labelSelector,
    };
    const request = {
      method: 'GET',
      path: pathOf(kind, { version, namespace }),
      query,
      timeoutMs: (watchSeconds + 5) * 1000,
    } as const;
    let latest = from;
    for await (const event of this.connection.stream(request, this.#stop.signal)) {
      const object = mapAt(event, 'object');
      const type = stringAt(event, 'type');
      if (type === 'ERROR') throw new MemberError(stringAt(object, 'message') ?? '', numberAt(object, 'code') ?? 500);
      onEvent();
      latest = versionOf(object);
      const key = this.#keyOf(object);
      const known = this.#entries.get(key);
      // The write that takes the label away has the same version as the DELETED that it causes.
      const isNews = isNewer(latest, known?.version) || (type === 'DELETED' && latest === known?.version);
      if (type !== 'BOOKMARK' && isNews) this.#tell(key, object, type === 'DELETED');
    }
    return latest;
  }

  #tell(key: ObjectKey, object: JsonObject, gone: boolean): void {
    this.#put(key, object, gone);
    if (!this.onChange(key)) this.release(key);
  }

  #put(key: ObjectKey, object: JsonObject, gone: boolean): void {
    this.#entries.set(key, { text: stringifyJson(object), version: versionOf(object), gone });
  }

  #keyOf(object: JsonObject): ObjectKey {
    const [namespace = '', name = ''] = [
      stringAt(object, 'metadata', 'namespace'),
      stringAt(object, 'metadata', 'name'),
    ];
    return keyOf({ ...this.scope.kind, namespace, name });
  }
}
