import { cached } from '@flotilla/core';

const known = new WeakMap<object, ReadonlyMap<string, unknown>>();
const none: never[] = [];

/**
 * The first item for each cluster, of a list that no longer changes, such as a binding's targets. The map is kept with
 * the list, since searching the list once for each of ten thousand clusters would take seconds.
 */
export function byCluster<T extends { cluster: string }>(list: readonly T[] = none): ReadonlyMap<string, T> {
  return cached(known, list, () => new Map(list.toReversed().map((item) => [item.cluster, item]))) as Map<string, T>;
}
