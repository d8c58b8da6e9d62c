import type { AgentPresence } from '@flotilla/core';
import type { Redis } from 'ioredis';
import type { Codec } from '../codec.ts';
import { pairsOf, replies } from '../redis/pipelines.ts';
import { luaNow, script } from '../redis/script.ts';
import { leaseMs } from './lease-renewals.ts';
import { parseUntrusted, shapes } from './agent-input.ts';

/**
 * Dates a presence as it is stored, so that a busy agent loses none of its time. Returns the time and every presence.
 *
 * KEYS: agents
 * ARGV: the agent's ID, its presence as JSON, how long that counts
 */
const checkIn = script<[now: number, idsAndTexts: string[]]>(`${luaNow}
redis.call('HSET', KEYS[1], ARGV[1], string.format('{"until":%d,', now + ARGV[3]) .. ARGV[2]:sub(2))
return {now, redis.call('HGETALL', KEYS[1])}
`);

/** The running agents that share a set of clusters: all the push clusters, or one pull cluster. */
export class AgentRegistry {
  constructor(
    private readonly redis: Redis,
    private readonly codec: Codec,
    private readonly key: string,
  ) {}

  async present(): Promise<AgentPresence[]> {
    const read = this.redis.pipeline().time().hvals(this.key);
    const [[seconds], texts] = await replies<[[string], string[]]>(read);
    return this.#presentAt(Number(seconds) * 1000, texts);
  }

  /** Registers this agent as running, and removes the expired ones. */
  async checkIn(self: AgentPresence): Promise<void> {
    const [now, stored] = await checkIn(this.redis, [this.key], [self.id, this.codec.plain(self), leaseMs]);
    const gone = pairsOf(stored).flatMap(([id, text]) => (this.#presentAt(now, [text]).length > 0 ? [] : id));
    if (gone.length > 0) await this.redis.hdel(this.key, ...gone);
  }

  async checkOut(agentId: string): Promise<void> {
    await this.redis.hdel(this.key, agentId);
  }

  #presentAt(now: number, texts: string[]): AgentPresence[] {
    return texts
      .flatMap((text) => parseUntrusted<AgentPresence & { until: number }>(this.codec, shapes.presence, text) ?? [])
      .filter(({ until }) => until > now);
  }
}
