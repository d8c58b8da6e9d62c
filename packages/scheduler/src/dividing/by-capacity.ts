import { arithmetic, replicasText, type Division } from './division.ts';
import { byLot, sum, webster, type Party, type Share } from './webster.ts';

export interface Host extends Party {
  /** The replicas that it has now. */
  held: number;
  /** How many more it can take. */
  room: number;
  /** 0 for a group's own clusters, then 1 and up for its overflow groups. */
  tier: number;
  /** Above zero if it is to get more replicas only when the others are full. */
  reluctance: number;
}

type Round = Share<Host>[];

/** The hosts in sets of one rank, the lowest first. */
function ranks(hosts: readonly Host[], compare: (a: Host, b: Host) => number): Host[][] {
  const sets: Host[][] = [];
  for (const host of hosts.toSorted(compare)) {
    const set = sets.at(-1);
    if (set?.[0] && compare(set[0], host) === 0) set.push(host);
    else sets.push([host]);
  }
  return sets;
}

const fillingOrder = (a: Host, b: Host) => a.reluctance - b.reluctance || a.tier - b.tier;

/** The fewest hosts that take `amount`: first those that have replicas, then the largest. */
function fewest(amount: number, hosts: readonly Host[], sizeOf: (host: Host) => number): Host[] {
  const ordered = hosts.toSorted(
    (a, b) => Math.sign(b.held) - Math.sign(a.held) || sizeOf(b) - sizeOf(a) || byLot(a, b),
  );
  let left = amount;
  return ordered.slice(0, ordered.findIndex((host) => (left -= sizeOf(host)) <= 0) + 1);
}

/** Fills each set of hosts before the next. Within a set, each host gets a part in proportion to its size. */
function pour(amount: number, sets: Host[][], sizeOf: (host: Host) => number, aggregated: boolean): Round[] {
  let left = amount;
  return sets.flatMap((set) => {
    const hosts = set.filter((host) => sizeOf(host) > 0);
    const part = Math.min(left, sum(hosts, sizeOf));
    left -= part;
    return part > 0 ? [webster(part, aggregated ? fewest(part, hosts, sizeOf) : hosts, sizeOf)] : [];
  });
}

/**
 * Changes only the difference between what the hosts hold and the total: more replicas go where there is room, and
 * fewer are kept in proportion to what each holds. What they hold and their room must add up to the total or more.
 */
export function divideByRoom(total: number, hosts: readonly Host[], aggregated: boolean): Division {
  const holders = hosts.filter(({ held }) => held > 0);
  const held = sum(holders, (host) => host.held);
  const isShrinking = total < held;
  const rounds = isShrinking
    ? pour(
        total,
        ranks(holders, (a, b) => a.tier - b.tier),
        (host) => host.held,
        aggregated,
      )
    : pour(total - held, total > held ? ranks(hosts, fillingOrder) : [], (host) => host.room, aggregated);

  const shares = new Map(isShrinking ? [] : holders.map((host) => [host.name, host.held]));
  for (const round of rounds) {
    for (const { party, replicas } of round) {
      if (replicas > 0) shares.set(party.name, replicas + (shares.get(party.name) ?? 0));
    }
  }

  const heading = (round: Round) => {
    const amount = replicasText(sum(round, ({ replicas }) => replicas));
    const where = aggregated ? ' on as few clusters as will do' : '';
    const tier = round[0]?.party.tier ? ` in overflow group ${round[0].party.tier}` : '';
    if (isShrinking) return `${amount} kept${tier}${where}, in proportion to what each cluster had:`;
    return `${amount} ${held > 0 ? 'added' : 'divided'}${tier}${where}, in proportion to free room:`;
  };
  return {
    shares,
    clause(cluster) {
      const host = hosts.find(({ name }) => name === cluster);
      if (!host) return 'it took no part in the division';
      const share = shares.get(cluster) ?? 0;
      const ofAll = `of ${replicasText(total)}`;
      if (isShrinking && host.held > 0) return `it keeps ${share} ${ofAll}, down from ${host.held}`;
      if (host.held > 0 && share === host.held) return `it keeps its ${share} ${ofAll}`;
      if (host.held > 0) return `it had ${host.held} and room for ${host.room} more, and gets ${share} ${ofAll}`;
      if (share > 0) return `it has room for ${host.room}, and gets ${share} ${ofAll}`;
      if (host.room === 0) return 'it has no room for a replica';
      if (total <= held) return 'the replicas are placed already, and do not move';
      if (rounds.flat().some(({ party }) => party === host))
        return `with room for ${host.room}, its share rounds to zero`;
      const others = host.tier > 0 ? 'the clusters before its overflow group' : 'other clusters';
      return `it has room for ${host.room}, but ${others} take all the replicas`;
    },
    steps: () => [
      ...(held > 0 ? [`${replicasText(total)} wanted, ${held} placed${total === held ? ': nothing moves' : ''}`] : []),
      ...rounds.flatMap((round) => [heading(round), ...arithmetic(round)]),
    ],
  };
}

/** A workload with no replicas stays where it is. A new one goes to the clusters that would be filled first. */
export function divideNothing(hosts: readonly (Host & { present: boolean })[]): Division {
  const present = hosts.filter((host) => host.present);
  const chosen = present.length > 0 ? present : (ranks(hosts, fillingOrder)[0] ?? []);
  const shares = new Map(chosen.map(({ name }) => [name, 0]));
  return {
    shares,
    clause: (cluster) =>
      shares.has(cluster) ? 'it holds the workload at zero replicas' : 'there are no replicas to give it',
    steps: () => ['0 replicas: the workload is sent all the same'],
  };
}
