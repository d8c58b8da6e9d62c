import type { GroupKind } from '@flotilla/core';
import type { Collection, ObjectReader } from '../backend.ts';
import type { WatchCache } from '../watch-cache.ts';

/** A kind whose objects the reader has, and whose changes the watch cache has. */
export function cachedCollection(reader: ObjectReader, cache: WatchCache, kind: GroupKind): Collection {
  const { epoch } = cache;
  return {
    version: reader.version,
    get: (ref) => reader.get(ref),
    pages: (options) => [reader.list(kind, options)],
    changesSince(version) {
      const changes = cache.epoch === epoch ? cache.since(kind, version) : undefined;
      return changes && { changes, upTo: Math.max(version, cache.latest) };
    },
    async changedAfter(version, signal, withinMs) {
      if (cache.epoch === epoch && cache.latest <= version) await cache.next(kind, signal, withinMs);
    },
  };
}
