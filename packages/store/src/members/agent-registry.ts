import type { AgentPresence } from '@flotilla/core';
import type { Redis } from 'ioredis';
import type { Codec } from '../codec.ts';
import { replies } from '../redis/pipelines.ts';
import { leaseMs } from './agent-side.ts';
import { parseUntrusted, shapes } from './agent-input.ts';

/** The running agents that share a set of clusters: all the push clusters, or one pull cluster. */
export class AgentRegistry {
  constructor(
    private readonly redis: Redis,
    private readonly codec: Codec,
    private readonly key: string,
  ) {}

  async present(): Promise<AgentPresence[]> {
    return (await this.#read()).present;
  }

  /** Registers this agent, removes the expired ones, and returns all that run. */
  async checkIn(self: AgentPresence): Promise<AgentPresence[]> {
    const { now, present, gone } = await this.#read();
    if (gone.length > 0) await this.redis.hdel(this.key, ...gone);
    await this.redis.hset(this.key, self.id, this.codec.plain({ ...self, until: now + leaseMs }));
    return [self, ...present.filter(({ id }) => id !== self.id)];
  }

  async checkOut(agentId: string): Promise<void> {
    await this.redis.hdel(this.key, agentId);
  }

  async #read(): Promise<{ now: number; present: AgentPresence[]; gone: string[] }> {
    const read = this.redis.pipeline().time().hgetall(this.key);
    const [[seconds], entries] = await replies<[[string], Record<string, string>]>(read);
    const now = Number(seconds) * 1000;
    const present = Object.values(entries)
      .flatMap((text) => parseUntrusted<AgentPresence & { until: number }>(this.codec, shapes.presence, text) ?? [])
      .filter(({ until }) => until > now);
    return { now, present, gone: Object.keys(entries).filter((key) => !present.some(({ id }) => id === key)) };
  }
}
