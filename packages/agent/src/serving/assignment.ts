import { compareText, type AgentPresence } from '@flotilla/core';
import { parseAddress, type Share } from '@flotilla/store';

type Candidate = Pick<AgentPresence, 'id' | 'startedAt' | 'clusters'>;

interface Holder {
  id: string;
  startedAt: number;
  /** Undefined if the agent may serve any cluster. */
  limitedTo: Set<string> | undefined;
  addresses: Set<string>;
  isNew: boolean;
}

/** For this long, an agent that was taken for gone gets its own clusters back, most of which it still serves. */
const mayReturnMs = 60_000;

const mayServe = ({ limitedTo }: Holder, address: string) => limitedTo?.has(parseAddress(address).name) ?? true;
const choicesOf = ({ limitedTo }: Holder) => limitedTo?.size ?? Number.MAX_SAFE_INTEGER;

/** Between equal loads, the agent with fewer choices is the better one, which keeps the other free for later clusters. */
function lighter(a: Holder, b: Holder): Holder {
  return (a.addresses.size - b.addresses.size || choicesOf(a) - choicesOf(b)) <= 0 ? a : b;
}

/**
 * Shares the clusters out. A cluster stays with its agent, unless that agent is gone or a new agent needs the cluster
 * to reach its share. Any other goes to the least loaded agent that may serve it.
 */
export function assign(
  addresses: readonly string[],
  agents: readonly Candidate[],
  last: readonly Share[],
  now: number,
): Share[] {
  const recent = last.filter(({ goneAt = now }) => now - goneAt < mayReturnMs);
  const lastShares = new Map(recent.map((share) => [share.id, share]));
  const isBack = ({ id, startedAt }: Candidate) => {
    const share = lastShares.get(id);
    return share?.goneAt !== undefined && share.startedAt === startedAt;
  };
  const unplaced = new Set(addresses);
  const holders = agents
    .toSorted((a, b) => Number(isBack(b)) - Number(isBack(a)))
    .map(({ id, startedAt, clusters }): Holder => {
      const share = lastShares.get(id);
      const limitedTo = clusters.length > 0 ? new Set(clusters) : undefined;
      const holder = { id, startedAt, limitedTo, addresses: new Set<string>(), isNew: share?.startedAt !== startedAt };
      for (const address of share?.addresses ?? [])
        if (mayServe(holder, address) && unplaced.delete(address)) holder.addresses.add(address);
      return holder;
    });
  holders.sort((a, b) => choicesOf(a) - choicesOf(b) || compareText(a.id, b.id));

  place([...unplaced], holders);
  for (const holder of holders) if (holder.isNew) takeShare(holder, holders);
  const shares = holders.map(({ id, startedAt, addresses: own }) => ({ id, startedAt, addresses: [...own] }));
  return [...shares, ...sharesOfGone(recent, agents, now)];
}

/** What an agent has only inherited from another that is gone stays that other's to take back. */
function sharesOfGone(last: Share[], agents: readonly Candidate[], now: number): Share[] {
  const inherited = new Set(last.flatMap(({ goneAt, addresses }) => (goneAt === undefined ? [] : addresses)));
  return last
    .filter((share) => !agents.some(({ id }) => id === share.id))
    .map((share) =>
      share.goneAt === undefined
        ? { ...share, addresses: share.addresses.filter((address) => !inherited.has(address)), goneAt: now }
        : share,
    );
}

/** The clusters with the fewest possible agents choose first. */
function place(addresses: string[], holders: Holder[]): void {
  const clusters = addresses
    .map((address) => ({ address, eligible: holders.filter((holder) => mayServe(holder, address)) }))
    .filter(({ eligible }) => eligible.length > 0)
    .sort((a, b) => a.eligible.length - b.eligible.length || compareText(a.address, b.address));
  for (const { address, eligible } of clusters) eligible.reduce(lighter).addresses.add(address);
}

/**
 * Moves clusters from the most loaded agents to a new one, as long as that evens the load. It takes the last of
 * each share, which an agent that is itself starting has not reached yet.
 */
function takeShare(taker: Holder, holders: Holder[]): void {
  const givers = holders
    .filter((holder) => holder !== taker)
    .map((holder) => ({ holder, offered: [...holder.addresses].filter((address) => mayServe(taker, address)) }));
  for (;;) {
    const [giver] = givers
      .filter(({ offered }) => offered.length > 0)
      .sort((a, b) => b.holder.addresses.size - a.holder.addresses.size);
    const address = giver?.offered.pop();
    if (!giver || address === undefined) return;
    giver.holder.addresses.delete(address);
    const receiver = lighter(giver.holder, taker);
    receiver.addresses.add(address);
    if (receiver !== taker) return;
  }
}
