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

/** Whether an agent is known to serve a cluster still, as when it was briefly taken for gone. */
type Serves = (agentId: string, address: string) => boolean;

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
  serves: Serves = () => false,
): Share[] {
  const lastShares = new Map(last.map((share) => [share.id, share]));
  const unplaced = new Set(addresses);
  const holders = agents.map(({ id, startedAt, clusters }): Holder => {
    const share = lastShares.get(id);
    const limitedTo = clusters.length > 0 ? new Set(clusters) : undefined;
    const holder = { id, startedAt, limitedTo, addresses: new Set<string>(), isNew: share?.startedAt !== startedAt };
    for (const address of share?.addresses ?? [])
      if (mayServe(holder, address) && unplaced.delete(address)) holder.addresses.add(address);
    return holder;
  });
  holders.sort((a, b) => choicesOf(a) - choicesOf(b) || compareText(a.id, b.id));

  place([...unplaced], holders);
  for (const holder of holders) if (holder.isNew) takeShare(holder, holders, serves);
  return holders.map(({ id, startedAt, addresses: own }) => ({ id, startedAt, addresses: [...own] }));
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
 * Moves clusters from the most loaded agents to a new one, as long as that evens the load. It takes those that it still
 * serves, and then the last of each share, which an agent that is itself starting has not reached yet.
 */
function takeShare(taker: Holder, holders: Holder[], serves: Serves): void {
  const givers = holders
    .filter((holder) => holder !== taker)
    .map((holder) => ({
      holder,
      offered: [...holder.addresses]
        .filter((address) => mayServe(taker, address))
        .sort((a, b) => Number(serves(taker.id, a)) - Number(serves(taker.id, b))),
    }));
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
