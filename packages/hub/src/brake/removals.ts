import { compareRemovals, isDataBearing, refOfKey, type ObjectRemoval } from '@flotilla/core';
import type { Reader, Work } from '@flotilla/store';

/** Identifies each copy and its content, for a digest. The IDs are random, so they reveal nothing about the content. */
export function copyIds(works: readonly Work[]): string[] {
  return works.map(({ id, manifestId }) => `${id} ${manifestId}`).sort();
}

/** The removals of these Works' objects as users see them, with data-bearing objects first. */
export function removalsOf(reader: Reader, works: readonly Work[]): ObjectRemoval[] {
  const removals = works.map(({ template, cluster, manifestId, brake }): ObjectRemoval => {
    const ref = refOfKey(template);
    const isKnown = brake?.verdict === 'held' && brake.dataBearing;
    const bearsData = isKnown || isDataBearing(ref, reader.get('manifests', manifestId)?.manifest);
    return { ...ref, cluster, ...(bearsData && { dataBearing: true }) };
  });
  return removals.sort(compareRemovals);
}
