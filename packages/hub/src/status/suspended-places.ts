import { grouped, type ObjectKey } from '@flotilla/core';
import { isVariantOf, isWorkOf, type Decision } from '@flotilla/scheduler';

export interface Place {
  template: ObjectKey;
  cluster: string;
}

/** The copies that will be suspended once these decisions are stored, grouped by reason. */
export function suspendedPlaces(
  decisions: ReadonlyMap<ObjectKey, Decision>,
  { cluster: only, app }: { cluster?: string; app?: string },
): Map<string, Place[]> {
  const places = [...decisions].flatMap(([template, { parts, waitReasons }]) => {
    const own = parts.filter(({ variant }) => isVariantOf(variant, app));
    const waiting = [...waitReasons].flatMap(([cluster, wait]) => (isWorkOf(wait, app) ? cluster : []));
    return [...new Set([...own.flatMap(({ intents }) => intents.clusters()), ...waiting])].flatMap((cluster) => {
      const isThere = ({ works, intents }: (typeof parts)[number]) =>
        parts.length === 1 || works.has(cluster) || intents.wants(cluster);
      const reason =
        (only ?? cluster) === cluster &&
        parts
          .filter(isThere)
          .map((part) => part.suspensionOn(cluster))
          .find(Boolean);
      return reason ? { template, cluster, reason } : [];
    });
  });
  return grouped(places, ({ reason }) => reason);
}
