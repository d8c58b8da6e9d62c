import { cached, type AgentPresence } from '@flotilla/core';
import { checkHead } from './catalog/journal.ts';
import { Codec } from './codec.ts';
import type { StoreOptions } from './hub-store.ts';
import { KeyHolder } from './encryption-keys/key-holder.ts';
import { formatAddress, hubKeys, memberKeys, type MemberAddress } from './layout.ts';
import { AgentSide } from './members/agent-side.ts';
import { JobNotifications } from './queue/job-notifications.ts';
import { LastSeenCommit } from './members/last-seen-commit.ts';
import { LeaseRenewals } from './members/lease-renewals.ts';
import { AgentRegistry } from './members/agent-registry.ts';
import { SharedAssignment, type Assign } from './members/shared-assignment.ts';
import type { Connection, Dial } from './redis/connection.ts';
import { Nodes } from './redis/nodes.ts';

/** The clusters that an agent may serve, and the agents that it shares them with. */
interface Scope {
  registry: AgentRegistry;
  shareOf(agentId: string, assign: Assign): Promise<ReadonlySet<string>>;
  /** undefined if the cluster has left, or only its own pull agents may serve it. */
  codecOf(member: MemberAddress): Promise<Codec | undefined>;
}

/** The hub logs a tunnel in and selects its database, so this URL names neither. */
const tunnelUrl = 'redis://the-hub';

/**
 * Redis reads about 16 KiB from each connection between two syncs of its disk, so an agent with many clusters spreads
 * them over several connections, its *lanes*. A Redis Cluster has one for each server.
 */
const lanes = { clustersEach: 250, most: 8 };

/** All of Redis that an agent uses. */
export class AgentStore {
  /** By the cluster's address. */
  readonly #clusters = new Map<string, { lastSeen: LastSeenCommit; lane: number }>();
  readonly #lanes = new Map<number, Promise<Connection>>();
  readonly #renewals = new LeaseRenewals();

  private constructor(
    private readonly nodes: Nodes,
    private readonly notifications: JobNotifications,
    private readonly scope: Scope,
    private readonly keyHolder?: KeyHolder,
  ) {}

  /** For the push clusters, with the hub's key. */
  static open({ redisUrl, key, keyFile }: StoreOptions): Promise<AgentStore> {
    return Nodes.open(redisUrl, async (nodes) => {
      const { home } = nodes;
      const codec = new Codec(key);
      checkHead(await home.hgetall(hubKeys.head), codec);
      const codecOf = async (member: MemberAddress) => {
        const { config } = memberKeys(member);
        const wrappedKey = await nodes.of(config).hget(config, 'dataKey');
        return wrappedKey === null ? undefined : new Codec(codec.decode<{ dataKey: string }>(wrappedKey).dataKey);
      };
      const assignment = new SharedAssignment(home, codec);
      const scope: Scope = {
        registry: assignment.registry,
        shareOf: (agentId, assign) => assignment.shareOf(agentId, assign),
        codecOf,
      };
      const notifications = new JobNotifications(await nodes.connect());
      return new AgentStore(nodes, notifications, scope, await new KeyHolder(home, codec, keyFile).start());
    });
  }

  /** For one pull cluster, with its own key, through the hub. */
  static openThrough(tunnel: Dial, member: MemberAddress, dataKey: string): Promise<AgentStore> {
    const build = async (nodes: Nodes) => {
      const codec = new Codec(dataKey);
      const registry = new AgentRegistry(nodes.home, codec, memberKeys(member).agents);
      const scope: Scope = {
        registry,
        // Each of a pull cluster's agents tries for the lease, and those that fail stand by.
        shareOf: () => Promise.resolve(new Set([formatAddress(member)])),
        codecOf: () => Promise.resolve(codec),
      };
      return new AgentStore(nodes, new JobNotifications(await nodes.connect()), scope);
    };
    return Nodes.open(tunnelUrl, build, tunnel);
  }

  /** Registers this agent as running. */
  checkIn(self: AgentPresence): Promise<void> {
    this.notifications.probe();
    return this.scope.registry.checkIn(self);
  }

  /** The addresses of the clusters that an agent which has checked in is to serve. */
  shareOf(agentId: string, assign: Assign): Promise<ReadonlySet<string>> {
    return this.scope.shareOf(agentId, assign);
  }

  checkOut(agentId: string): Promise<void> {
    return this.scope.registry.checkOut(agentId);
  }

  async acquire(address: MemberAddress, agentId: string): Promise<AgentSide | undefined> {
    const codec = await this.scope.codecOf(address);
    const { prefix } = memberKeys(address);
    const server = this.nodes.of(prefix);
    const hasMoved = () => this.nodes.of(prefix) !== server;
    const { lastSeen, lane } = this.#clusterAt(formatAddress(address));
    const commands = lane === 0 || server.isClusterNode ? server : await this.#connectionOf(lane);
    const connections = { commands, notifications: this.notifications, renewals: this.#renewals, lastSeen, hasMoved };
    return codec && AgentSide.acquire(connections, codec, address, agentId);
  }

  close(): void {
    void this.keyHolder?.stop();
    this.nodes.close();
  }

  #clusterAt(address: string) {
    const lane = Math.floor(this.#clusters.size / lanes.clustersEach) % lanes.most;
    return cached(this.#clusters, address, () => ({ lastSeen: new LastSeenCommit(), lane }));
  }

  #connectionOf(lane: number): Promise<Connection> {
    const connection = cached(this.#lanes, lane, () => this.nodes.connect());
    connection.catch(() => this.#lanes.delete(lane));
    return connection;
  }
}
