import type { ObjectKey } from '@flotilla/core';
import { applicationsOf, suspensionOf, type Decision } from '@flotilla/scheduler';
import type { Reader } from '@flotilla/store';

export interface Place {
  template: ObjectKey;
  cluster: string;
}

/** The copies that will be suspended once these decisions are stored, grouped by reason. */
export function suspendedPlaces(
  reader: Reader,
  decisions: ReadonlyMap<ObjectKey, Decision>,
  only?: string,
): Map<string, Place[]> {
  const byReason = new Map<string, Place[]>();
  for (const [template, { placed, intents, waitReasons }] of decisions) {
    const placements = placed.map(({ placement }) => placement);
    const reasonOn = suspensionOf(reader, applicationsOf(reader, template), placements);
    for (const cluster of new Set([...intents.clusters(), ...waitReasons.keys()])) {
      const reason = (only ?? cluster) === cluster && reasonOn(cluster);
      if (!reason) continue;
      const places = byReason.get(reason) ?? [];
      places.push({ template, cluster });
      byReason.set(reason, places);
    }
  }
  return byReason;
}
