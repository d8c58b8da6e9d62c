import { checkHead } from './catalog/journal.ts';
import { Codec } from './codec.ts';
import type { StoreOptions } from './hub-store.ts';
import { hubKeys, parseAddress, type MemberAddress } from './layout.ts';
import { AgentSide, leaseMs, type AgentConnections } from './members/agent-side.ts';
import { connect, replies } from './redis/connect.ts';

export interface AgentPresence {
  id: string;
  /** The clusters that it may serve. Any, if empty. */
  clusters: string[];
}

/** All of Redis that an agent uses. */
export class AgentStore {
  private constructor(
    private readonly codec: Codec,
    private readonly redis: AgentConnections,
  ) {}

  static async open({ redisUrl, key }: StoreOptions): Promise<AgentStore> {
    const codec = new Codec(key);
    const commands = await connect(redisUrl);
    try {
      checkHead(await commands.hgetall(hubKeys.head), codec);
      return new AgentStore(codec, { commands, workers: await connect(redisUrl, 'patient') });
    } catch (error) {
      commands.disconnect();
      throw error;
    }
  }

  /** Says that this agent runs, and tells which agents and members there are. */
  async checkIn(self: AgentPresence): Promise<{ agents: AgentPresence[]; members: MemberAddress[] }> {
    const { commands } = this.redis;
    const read = commands.pipeline().time().hgetall(hubKeys.agents).smembers(hubKeys.members);
    const [[seconds], entries, members] = await replies<[[string], Record<string, string>, string[]]>(read);
    const now = Number(seconds) * 1000;
    await commands.hset(hubKeys.agents, self.id, this.codec.plain({ ...self, until: now + leaseMs }));

    const others = Object.values(entries)
      .map((text) => this.codec.decode<AgentPresence & { until: number }>(text))
      .filter(({ id }) => id !== self.id);
    for (const { id, until } of others) if (until <= now) await this.checkOut(id);
    return { agents: [self, ...others.filter(({ until }) => until > now)], members: members.map(parseAddress) };
  }

  async checkOut(agentId: string): Promise<void> {
    await this.redis.commands.hdel(hubKeys.agents, agentId);
  }

  acquire(address: MemberAddress, agentId: string): Promise<AgentSide | undefined> {
    return AgentSide.acquire(this.redis, this.codec, address, agentId);
  }

  close(): void {
    this.redis.commands.disconnect();
    this.redis.workers.disconnect();
  }
}
