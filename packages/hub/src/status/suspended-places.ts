import { grouped, type ObjectKey } from '@flotilla/core';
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
  const places = [...decisions].flatMap(([template, { placed, intents, waitReasons }]) => {
    const placements = placed.map(({ placement }) => placement);
    const reasonOn = suspensionOf(reader, applicationsOf(reader, template), placements);
    return [...new Set([...intents.clusters(), ...waitReasons.keys()])].flatMap((cluster) => {
      const reason = (only ?? cluster) === cluster && reasonOn(cluster);
      return reason ? { template, cluster, reason } : [];
    });
  });
  return grouped(places, ({ reason }) => reason);
}
