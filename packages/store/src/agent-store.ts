import type { AgentPresence } from '@flotilla/core';
import { checkHead } from './catalog/journal.ts';
import { Codec } from './codec.ts';
import type { StoreOptions } from './hub-store.ts';
import { KeyHolder } from './encryption-keys/key-holder.ts';
import { formatAddress, hubKeys, memberKeys, parseAddress, type MemberAddress } from './layout.ts';
import { AgentSide } from './members/agent-side.ts';
import { JobNotifications } from './members/job-notifications.ts';
import { LastSeenCommit } from './members/last-seen-commit.ts';
import { AgentRegistry } from './members/agent-registry.ts';
import { connect } from './redis/connect.ts';
import type { Connection, Dial } from './redis/connection.ts';
import { connectNodes, oneNode, type Nodes } from './redis/nodes.ts';

/** The clusters that an agent may serve, and the agents that it shares them with. */
interface Scope {
  roster: AgentRegistry;
  members(): Promise<MemberAddress[]>;
  /** Nothing if the cluster is not to be served from here now. */
  codecOf(member: MemberAddress): Promise<Codec | undefined>;
}

/** The hub signs a tunnel in and selects its database, so this names neither. */
const tunnelUrl = 'redis://the-hub';

/** All of Redis that an agent uses. */
export class AgentStore {
  readonly #bells: JobNotifications;
  /** By address. */
  readonly #witnesses = new Map<string, LastSeenCommit>();

  private constructor(
    private readonly nodes: Nodes,
    private readonly connections: Record<'commands' | 'bells', Connection>,
    private readonly scope: Scope,
    private readonly keyHolder?: KeyHolder,
  ) {
    this.#bells = new JobNotifications(connections.bells);
  }

  /** For the push clusters, with the hub's key. */
  static async open({ redisUrl, key, keyFile }: StoreOptions): Promise<AgentStore> {
    const codec = new Codec(key);
    const commands = await connect(redisUrl);
    const nodes = await connectNodes(redisUrl, commands).catch((error: unknown) => {
      commands.disconnect();
      throw error;
    });
    const codecOf = async (member: MemberAddress) => {
      const { config } = memberKeys(member);
      const wrappedKey = await nodes.of(config).hget(config, 'dataKey');
      return wrappedKey === null ? undefined : new Codec(codec.decode<{ dataKey: string }>(wrappedKey).dataKey);
    };
    const scope = {
      roster: new AgentRegistry(commands, codec, hubKeys.agents),
      members: async () => (await commands.sdiff(hubKeys.members, hubKeys.pullMembers)).map(parseAddress),
      codecOf,
    };
    try {
      checkHead(await commands.hgetall(hubKeys.head), codec);
      const bells = await connect(redisUrl);
      return new AgentStore(nodes, { commands, bells }, scope, await new KeyHolder(commands, codec, keyFile).start());
    } catch (error) {
      await nodes.close();
      commands.disconnect();
      throw error;
    }
  }

  /** For one pull cluster, with its own key, through the hub. */
  static async openThrough(dial: Dial, member: MemberAddress, dataKey: string): Promise<AgentStore> {
    const codec = new Codec(dataKey);
    const commands = await connect(tunnelUrl, dial);
    const scope = {
      roster: new AgentRegistry(commands, codec, memberKeys(member).agents),
      members: () => Promise.resolve([member]),
      codecOf: () => Promise.resolve(codec),
    };
    try {
      return new AgentStore(oneNode(commands), { commands, bells: await connect(tunnelUrl, dial) }, scope);
    } catch (error) {
      commands.disconnect();
      throw error;
    }
  }

  /** Says that this agent runs, and tells which agents and members there are. */
  async checkIn(self: AgentPresence): Promise<{ agents: AgentPresence[]; members: MemberAddress[] }> {
    this.#bells.probe();
    const [agents, members] = await Promise.all([this.scope.roster.checkIn(self), this.scope.members()]);
    return { agents, members };
  }

  checkOut(agentId: string): Promise<void> {
    return this.scope.roster.checkOut(agentId);
  }

  async acquire(address: MemberAddress, agentId: string): Promise<AgentSide | undefined> {
    const codec = await this.scope.codecOf(address);
    const { prefix } = memberKeys(address);
    const commands = this.nodes.of(prefix);
    const hasMoved = () => this.nodes.of(prefix) !== commands;
    const witness = this.#witnesses.get(formatAddress(address)) ?? new LastSeenCommit();
    this.#witnesses.set(formatAddress(address), witness);
    return codec && AgentSide.acquire({ commands, bells: this.#bells, witness, hasMoved }, codec, address, agentId);
  }

  close(): void {
    void this.keyHolder?.stop();
    void this.nodes.close();
    for (const connection of Object.values(this.connections)) connection.disconnect();
  }
}
