import { matchesAnyAffinity } from '@flotilla/core';
import type { Placement } from '@flotilla/store';
import type { Fleet } from '../fleet/fleet.ts';

/** The clusters that these placements chose, as opposed to those that they only keep. */
export function chosenBy(placements: readonly Placement[]): Set<string> {
  const current = placements.filter(({ unplaceable, orphanedAt }) => (unplaceable ?? orphanedAt) === undefined);
  return new Set(current.flatMap(({ targets }) => targets.map(({ cluster }) => cluster)));
}

/**
 * A placement that fits nowhere keeps its clusters. It gives up those that it no longer matches and that another variant
 * has chosen, so that the last staging cluster can be relabelled to prod.
 */
export function handedOver(
  fleet: Fleet,
  placement: Placement,
  chosenByOthers: ReadonlySet<string> | undefined,
): Placement {
  if (placement.unplaceable === undefined || !chosenByOthers?.size) return placement;
  const targets = placement.targets.filter(({ cluster }) => {
    const member = chosenByOthers.has(cluster) && fleet.get(cluster);
    return !member || matchesAnyAffinity(placement.terms.placement, member.cluster);
  });
  return { ...placement, targets };
}
