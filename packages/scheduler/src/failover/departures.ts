import type { Departure, Placement, Target } from '@flotilla/store';
import type { Cause } from './causes.ts';

/** The clusters that are new targets, or that get more replicas than they had. */
export function gainers(before: readonly Target[], after: readonly Target[]): string[] {
  const shares = new Map(before.map(({ cluster, replicas }) => [cluster, replicas ?? Infinity]));
  return after.flatMap(({ cluster, replicas }) =>
    (replicas ?? Infinity) > (shares.get(cluster) ?? -1) ? cluster : [],
  );
}

interface Move {
  last: Placement;
  targets: readonly Target[];
  /** Why a cluster was dropped. Undefined if a change to the policy or the fleet dropped it. */
  causeOf: (cluster: string) => Cause | undefined;
  hasCopy: (cluster: string) => boolean;
  now: number;
}

/** The departures that are under way once a placement has these targets. */
export function departuresAfter({ last, targets, causeOf, hasCopy, now }: Move): Departure[] {
  const wanted = new Set(targets.map(({ cluster }) => cluster));
  const isLeft = ({ cluster }: Target) => !wanted.has(cluster) && hasCopy(cluster);
  const dropped = last.targets.filter(isLeft);
  const earlier = (last.departures ?? []).filter(isLeft);
  if (dropped.length === 0) return earlier;

  const to = gainers(last.targets, targets);
  // If a replacement is dropped in turn, the departure waits for the clusters that replace it.
  const handedOn = earlier.map((departure) =>
    departure.to.every((cluster) => wanted.has(cluster))
      ? departure
      : { ...departure, to: [...new Set([...departure.to.filter((cluster) => wanted.has(cluster)), ...to])] },
  );
  const begun = dropped.flatMap((target) => {
    const cause = causeOf(target.cluster);
    return cause ? { ...target, ...cause, since: now, to } : [];
  });
  return [...handedOn, ...begun];
}
