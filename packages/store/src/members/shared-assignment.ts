import { hash } from 'node:crypto';
import { compareText, type AgentPresence } from '@flotilla/core';
import type { ChainableCommander, Redis } from 'ioredis';
import { v4 as uuid } from 'uuid';
import type { Codec } from '../codec.ts';
import { hubKeys } from '../layout.ts';
import { replies } from '../redis/pipelines.ts';
import { script } from '../redis/script.ts';
import { AgentRegistry } from './agent-registry.ts';

/** The clusters that one agent is to serve. */
export interface Share extends Pick<AgentPresence, 'id' | 'startedAt'> {
  addresses: string[];
  /** Set once the agent is taken for gone. The addresses are then those that it gets back, should it only be late. */
  goneAt?: number;
}

/** Decides the next shares from the push clusters' addresses, the running agents and the last shares. */
export type Assign = (addresses: string[], agents: AgentPresence[], last: Share[]) => Share[];

/**
 * Stores an assignment, unless another agent has changed it since the caller read it.
 *
 * KEYS: assignment
 * ARGV: the digest that the caller read, then fields and their values
 */
const replace = script<null>(`
if (redis.call('HGET', KEYS[1], 'digest') or '') == ARGV[1] then redis.call('HSET', KEYS[1], unpack(ARGV, 2)) end
`);

/** Runs a transaction that changes the sets of members, and has the agents read them again. */
export async function changeMembers(transaction: ChainableCommander): Promise<void> {
  await replies(transaction.hset(hubKeys.assignment, 'members', uuid()));
}

/**
 * Which push agent is to serve which cluster. The assignment names the agents and the version of the members that it
 * was made for, and the first agent to see others makes the next. So an agent at rest reads no list of clusters.
 */
export class SharedAssignment {
  readonly registry: AgentRegistry;
  #own: { digest: string | null; addresses: ReadonlySet<string> } | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly codec: Codec,
  ) {
    this.registry = new AgentRegistry(redis, codec, hubKeys.agents);
  }

  /** The addresses of the clusters that this agent is to serve. */
  async shareOf(agentId: string, assign: Assign): Promise<ReadonlySet<string>> {
    // The assignment is read before the agents, so that no agent replaces it from an older list of them.
    const [[digest = null, lastBasis, members], agents] = await Promise.all([
      this.redis.hmget(hubKeys.assignment, 'digest', 'basis', 'members'),
      this.registry.present(),
    ]);
    const basis = [members, ...agents.map(({ id, startedAt }) => `${id} ${startedAt}`).sort(compareText)].join();
    const newest = basis === lastBasis ? digest : await this.#reassign(digest, basis, agents, assign);
    if (this.#own?.digest !== newest) {
      const { shares, ...stored } = await this.#read();
      // An assignment that was made without this agent is no reason to drop its clusters.
      const addresses = shares.find(({ id }) => id === agentId)?.addresses ?? this.#own?.addresses;
      this.#own = { ...stored, addresses: new Set(addresses) };
    }
    return this.#own.addresses;
  }

  /** Returns the digest of the assignment that it has made. */
  async #reassign(lastDigest: string | null, basis: string, agents: AgentPresence[], assign: Assign): Promise<string> {
    const [addresses, last] = await Promise.all([this.redis.sdiff(hubKeys.members, hubKeys.pullMembers), this.#read()]);
    const text = this.codec.plain({ shares: assign(addresses, agents, last.shares) });
    const digest = hash('sha1', text);
    const changes = digest === lastDigest ? [] : ['digest', digest, 'shares', text];
    await replace(this.redis, [hubKeys.assignment], [lastDigest ?? '', 'basis', basis, ...changes]);
    return digest;
  }

  async #read(): Promise<{ digest: string | null; shares: Share[] }> {
    const [digest = null, text] = await this.redis.hmget(hubKeys.assignment, 'digest', 'shares');
    return { digest, shares: text ? this.codec.decode<{ shares: Share[] }>(text).shares : [] };
  }
}
