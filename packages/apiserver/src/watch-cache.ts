import { EventEmitter, once } from 'node:events';
import { kindKey, type GroupKind } from '@flotilla/core';
import { restoreLeap, type Catalog, type Change } from '@flotilla/store';
import { sizeOf } from './limits/json-chunks.ts';
import type { ViewChange } from '../../hub/src/kinds/views.ts';
import { viewChanges } from '../../hub/src/views/views.ts';

const keepMs = 60_000;
const mostPerKind = 50_000;

/** Of the replaced manifests that the changes keep alive. */
const mostBytes = 64 * 2 ** 20;

interface KindHistory {
  /** Changes up to this version are forgotten. */
  floor: number;
  entries: (ViewChange & { at: number })[];
}

/** Recent changes, from which watches read at their own pace. One that falls too far behind has to list again. */
export class History {
  /** Counts the times that the store went back in time. */
  epoch = 0;
  #start: number;
  #latest: number;
  readonly #kinds = new Map<string, KindHistory>();
  /** The commits that replaced or deleted manifests, oldest first, with the size of those. */
  #weights: { version: number; bytes: number; at: number }[] = [];
  readonly #news = new EventEmitter().setMaxListeners(0);
  readonly close: () => void;

  constructor(private readonly catalog: Catalog) {
    this.#start = this.#latest = catalog.current.version;
    const unsubscribe = catalog.subscribe({
      changed: (commit) => {
        const isRestore = catalog.current.version - this.#latest >= restoreLeap;
        this.#latest = catalog.current.version;
        if (isRestore) this.#reset();
        else {
          this.#shed(commit);
          this.#record(viewChanges(catalog.current, commit));
        }
      },
      reset: () => this.#reset(),
    });
    const timer = setInterval(() => this.#trim(), keepMs / 10);
    this.close = () => {
      unsubscribe();
      clearInterval(timer);
    };
  }

  /** The changes after a version, or nothing if they are not all known. */
  since(kind: GroupKind, version: number): ViewChange[] | undefined {
    const { floor, entries } = this.#kinds.get(kindKey(kind)) ?? { floor: this.#start, entries: [] };
    if (version < floor || version > this.catalog.current.version) return undefined;
    return entries.slice(entries.findLastIndex((entry) => entry.version <= version) + 1);
  }

  /** The version up to which changes are recorded. */
  get latest(): number {
    return this.#latest;
  }

  /** Resolves at the next change of this kind, when aborted, or when the time is up. */
  async next(kind: GroupKind, signal: AbortSignal, withinMs?: number): Promise<void> {
    // The kind's other watchers wake too, and find nothing new.
    const timer = withinMs === undefined ? undefined : setTimeout(() => this.#news.emit(kindKey(kind)), withinMs);
    await once(this.#news, kindKey(kind), { signal }).catch(() => {});
    clearTimeout(timer);
  }

  #reset(): void {
    this.epoch++;
    this.#start = this.#latest = this.catalog.current.version;
    this.#kinds.clear();
    this.#weights = [];
    for (const kind of this.#news.eventNames()) if (kind !== 'error') this.#news.emit(kind);
  }

  #record(changes: ViewChange[]): void {
    const touched = new Set<string>();
    const at = Date.now();
    for (const change of changes) {
      const view = change.after ?? change.before;
      if (!view) continue;
      const kind = kindKey(view.kind);
      const history = this.#kinds.get(kind) ?? { floor: this.#start, entries: [] };
      history.entries.push({ ...change, at });
      this.#kinds.set(kind, history);
      touched.add(kind);
    }
    for (const kind of touched) this.#news.emit(kind);
  }

  /** Makes room for a commit's changes, so that a fast writer of large objects cannot fill the memory within a minute. */
  #shed(commit: readonly Change[]): void {
    const replaced = commit.filter(({ table, before }) => before && (table === 'objects' || table === 'manifests'));
    if (replaced.length === 0) return;
    const bytes = replaced.reduce((sum, { before }) => sum + sizeOf(before), 0);
    let total = this.#weights.reduce((sum, weight) => sum + weight.bytes, bytes);
    let upTo = 0;
    for (let oldest; total > mostBytes && (oldest = this.#weights.shift()); total -= oldest.bytes)
      upTo = oldest.version;
    this.#weights.push({ version: this.#latest, bytes, at: Date.now() });
    if (upTo > 0) this.#trim(upTo);
  }

  /** @param upTo Changes up to this version go too, however recent. */
  #trim(upTo = 0): void {
    const isOld = ({ at, version }: { at: number; version: number }) => at < Date.now() - keepMs || version <= upTo;
    this.#weights = this.#weights.filter((weight) => !isOld(weight));
    for (const history of this.#kinds.values()) {
      const old = history.entries.findLastIndex(isOld) + 1;
      const dropped = history.entries.splice(0, Math.max(old, history.entries.length - mostPerKind));
      history.floor = dropped.at(-1)?.version ?? history.floor;
    }
  }
}
