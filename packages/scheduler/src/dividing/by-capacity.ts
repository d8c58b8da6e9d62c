import { arithmetic, replicasText, type Division } from './division.ts';
import { byTieBreaker, sum, webster, type Recipient, type Share } from './webster.ts';

export interface Assignee extends Recipient {
  /** The cluster has the template, and keeps it if possible. */
  present: boolean;
  /** The replicas that the cluster has now. */
  assigned: number;
  /** How many more replicas the cluster can take. */
  room: number;
  /** 0 for a group's own clusters, then 1 and up for its overflow groups. */
  tier: number;
  /** Above zero if the cluster gets more replicas only when the others are full. */
  penalty: number;
}

type Pass = Share<Assignee>[];

/** Groups the clusters that compare equal, lowest first. */
function ranks(clusters: readonly Assignee[], compare: (a: Assignee, b: Assignee) => number): Assignee[][] {
  const sets: Assignee[][] = [];
  for (const cluster of clusters.toSorted(compare)) {
    const set = sets.at(-1);
    if (set?.[0] && compare(set[0], cluster) === 0) set.push(cluster);
    else sets.push([cluster]);
  }
  return sets;
}

const byTier = (a: Assignee, b: Assignee) => a.tier - b.tier;
export const byPreference = (a: Assignee, b: Assignee) => a.penalty - b.penalty || byTier(a, b);

/** The fewest clusters that can take `amount`: first those that have replicas, then the largest. */
function fewest(amount: number, clusters: readonly Assignee[], sizeOf: (cluster: Assignee) => number): Assignee[] {
  const ordered = clusters.toSorted(
    (a, b) => Math.sign(b.assigned) - Math.sign(a.assigned) || sizeOf(b) - sizeOf(a) || byTieBreaker(a, b),
  );
  let left = amount;
  return ordered.slice(0, ordered.findIndex((cluster) => (left -= sizeOf(cluster)) <= 0) + 1);
}

/** Fills each set of clusters before the next. Within a set, replicas are divided in proportion to the field `by`. */
function fill(amount: number, sets: Assignee[][], by: 'assigned' | 'room', aggregated: boolean): Pass[] {
  const sizeOf = (cluster: Assignee) => cluster[by];
  let left = amount;
  return sets.flatMap((set) => {
    const clusters = set.filter((cluster) => sizeOf(cluster) > 0);
    const part = Math.min(left, sum(clusters, sizeOf));
    left -= part;
    return part > 0 ? [webster(part, aggregated ? fewest(part, clusters, sizeOf) : clusters, sizeOf)] : [];
  });
}

/**
 * Changes only the difference between the assigned replicas and the total. Added replicas go where there is room, and a
 * scale-down is in proportion to what each cluster has. Assigned replicas plus room must cover the total.
 */
export function divideByCapacity(total: number, clusters: readonly Assignee[], aggregated: boolean): Division {
  const occupied = clusters.filter(({ assigned }) => assigned > 0);
  const placed = sum(occupied, (cluster) => cluster.assigned);
  const isShrinking = total < placed;
  const passes = isShrinking
    ? fill(total, ranks(occupied, byTier), 'assigned', aggregated)
    : fill(total - placed, total > placed ? ranks(clusters, byPreference) : [], 'room', aggregated);

  const shares = new Map(isShrinking ? [] : occupied.map((cluster) => [cluster.name, cluster.assigned]));
  for (const { recipient, replicas } of passes.flat())
    if (replicas > 0) shares.set(recipient.name, replicas + (shares.get(recipient.name) ?? 0));

  const heading = (pass: Pass) => {
    const amount = replicasText(sum(pass, ({ replicas }) => replicas));
    const where = aggregated ? ' on as few clusters as will do' : '';
    const tier = pass[0]?.recipient.tier ? ` in overflow group ${pass[0].recipient.tier}` : '';
    if (isShrinking) return `${amount} kept${tier}${where}, in proportion to what each cluster had:`;
    return `${amount} ${placed > 0 ? 'added' : 'divided'}${tier}${where}, in proportion to free room:`;
  };
  return {
    shares,
    clause(name) {
      const cluster = clusters.find((one) => one.name === name);
      if (!cluster) return 'it took no part in the division';
      const { assigned: had, room } = cluster;
      const share = shares.get(name) ?? 0;
      const ofAll = `of ${replicasText(total)}`;
      if (isShrinking && had > 0) return `it keeps ${share} ${ofAll}, down from ${had}`;
      if (had > 0 && share === had) return `it keeps its ${share} ${ofAll}`;
      if (had > 0) return `it had ${had} and room for ${room} more, and gets ${share} ${ofAll}`;
      if (share > 0) return `it has room for ${room}, and gets ${share} ${ofAll}`;
      if (room === 0) return 'it has no room for a replica';
      if (total <= placed) return 'the replicas are placed already, and do not move';
      if (passes.flat().some(({ recipient }) => recipient === cluster))
        return `with room for ${room}, its share rounds to zero`;
      const others = cluster.tier > 0 ? 'the clusters before its overflow group' : 'other clusters';
      return `it has room for ${room}, but ${others} take all the replicas`;
    },
    steps: () => [
      ...(placed > 0
        ? [`${replicasText(total)} wanted, ${placed} placed${total === placed ? ': nothing moves' : ''}`]
        : []),
      ...passes.flatMap((pass) => [heading(pass), ...arithmetic(pass)]),
    ],
  };
}

/** A workload with no replicas stays where it is. A new one goes to the clusters that would be filled first. */
export function divideNothing(clusters: readonly Assignee[]): Division {
  const present = clusters.filter((cluster) => cluster.present);
  const chosen = present.length > 0 ? present : (ranks(clusters, byPreference)[0] ?? []);
  const shares = new Map(chosen.map(({ name }) => [name, 0]));
  return {
    shares,
    clause: (cluster) =>
      shares.has(cluster) ? 'it holds the workload at zero replicas' : 'there are no replicas to give it',
    steps: () => ['0 replicas: the workload is sent all the same'],
  };
}
