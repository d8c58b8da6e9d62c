import { sizeOf, WatchCache, type ListOptions, type View } from '@flotilla/apiserver';
import { compareText, hubKinds, keyOf, type GroupKind, type ObjectRef } from '@flotilla/core';
import { restoreLeap, type Catalog, type Change, type Reader } from '@flotilla/store';
import { descriptorOf, ownKinds } from '../kinds/index.ts';
import { workViews } from '../kinds/work/views.ts';
import { replicaSetStandIns } from './helm.ts';
import { objectView, objectViews } from './objects.ts';

const viewSources = [objectViews, ...new Set(ownKinds.flatMap(({ views }) => views ?? []))];

function compareViews(a: Pick<View, 'namespace' | 'name'>, b: Pick<View, 'namespace' | 'name'>): number {
  return compareText(a.namespace, b.namespace) || compareText(a.name, b.name);
}

/** In order of namespace and name. Helm finds ReplicaSets by labels, so only a list with a selector has their stand-ins. */
export function* listViews(reader: Reader, kind: GroupKind, options: ListOptions): Generator<View> {
  const { from, hasLabelSelector } = options;
  const source = descriptorOf(kind)?.views ?? objectViews;
  const all = options.namespace === undefined ? source.namespaces?.(reader) : undefined;
  const ahead = all?.filter((one) => compareText(one, from?.namespace ?? '') >= 0).sort(compareText);
  const standIns = hasLabelSelector ? replicaSetStandIns(reader, kind, (object) => objectView(reader, object)) : [];
  for (const namespace of ahead ?? [options.namespace]) {
    yield* [...source.list(reader, kind, namespace), ...standIns]
      .filter((view) => (namespace ?? view.namespace) === view.namespace && (!from || compareViews(view, from) >= 0))
      .sort(compareViews);
  }
}

export function getView(reader: Reader, ref: ObjectRef): View | undefined {
  const computed = descriptorOf(ref)?.views?.list(reader, ref, ref.namespace);
  if (computed) return computed.find(({ namespace, name }) => namespace === ref.namespace && name === ref.name);
  const object = reader.get('objects', keyOf(ref));
  return object && objectView(reader, object);
}

/** About what one of a binding's clusters takes in memory. */
const bytesPerTarget = 50;

function replacedBytes({ table, before }: Change): number {
  if (before && table === 'bindings')
    return bytesPerTarget * before.placements.reduce((sum, { targets }) => sum + targets.length, 0);
  return before && (table === 'objects' || table === 'manifests') ? sizeOf(before) : 0;
}

/** While nobody watches Works, only this many changes to them are kept: enough for a watch to begin where its list ended. */
const unwatchedWorkChanges = 2000;

/** A watch cache that follows the catalog until it is closed. */
export function watchCacheOf(catalog: Catalog): { cache: WatchCache; close: () => void } {
  const cache = new WatchCache(() => catalog.current.version);
  const unsubscribe = catalog.subscribe({
    changed(commit) {
      const isRestore = catalog.current.version - cache.latest >= restoreLeap;
      if (isRestore) return cache.reset();
      const most = cache.isWatched(hubKinds.work) ? undefined : unwatchedWorkChanges;
      const skipsWorks = most !== undefined && commit.filter(({ table }) => table === 'works').length > most;
      if (skipsWorks) cache.skip(hubKinds.work);
      const sources = viewSources.filter((source) => !skipsWorks || source !== workViews);
      const changes = sources.flatMap((source) => source.changes(catalog.current, commit));
      changes.sort((a, b) => a.version - b.version);
      const bytes = commit.reduce((sum, change) => sum + replacedBytes(change), 0);
      cache.record(changes, bytes);
      cache.shorten(hubKinds.work, most);
    },
    reset: () => cache.reset(),
  });
  const close = () => {
    unsubscribe();
    cache.close();
  };
  return { cache, close };
}
