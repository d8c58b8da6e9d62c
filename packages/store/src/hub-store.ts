import { Loop, type AgentPresence } from '@flotilla/core';
import { Catalog } from './catalog/catalog.ts';
import { Journal } from './catalog/journal.ts';
import type { Member } from './catalog/rows.ts';
import { Codec, type KeyRing } from './codec.ts';
import { KeyHolder } from './keys/key-holder.ts';
import { KeyRotation } from './keys/key-rotation.ts';
import { addressOfChannel, formatAddress, hubKeys, memberKeys, parseAddress, reportChannels } from './layout.ts';
import type { MemberAddress } from './layout.ts';
import { LeaderLease } from './leading/lease.ts';
import { HubSide } from './members/hub-side.ts';
import { PullUsers } from './members/pull-users.ts';
import { Roster } from './members/roster.ts';
import { Passes } from './passes.ts';
import { connect, openMasterSocket } from './redis/connect.ts';
import type { Connection } from './redis/connection.ts';
import { Durability, inspect } from './redis/durability.ts';
import { connectNodes, type Nodes } from './redis/nodes.ts';

export interface StoreOptions {
  redisUrl: string;
  /** The hub's key. */
  key: KeyRing;
  /** Where the key came from, and where a rotation puts the next. */
  keyFile?: string;
}

interface HubStoreOptions extends StoreOptions {
  hubName: string;
  /** How many of Redis's replicas must have a write before it counts as safe. */
  replicas?: number;
}

const followMs = 1000;

/** All of Redis that a hub uses. */
export class HubStore {
  readonly catalog: Catalog;
  readonly lease: LeaderLease;
  readonly #journal: Journal;
  readonly keys: KeyRotation;
  readonly pullUsers: PullUsers;
  readonly passes: Passes;
  readonly #keyHolder: KeyHolder;
  readonly #members = new Map<string, HubSide>();

  private constructor(
    readonly hubName: string,
    private readonly codec: Codec,
    private readonly redis: Record<'journal' | 'commands' | 'disk' | 'announcements', Connection>,
    private readonly nodes: Nodes,
    private readonly durability: Durability,
    keyFile: string | undefined,
    redisUrl: string,
  ) {
    this.pullUsers = new PullUsers(redis.commands, () => openMasterSocket(redisUrl));
    this.passes = new Passes(redis.commands, codec);
    this.#keyHolder = new KeyHolder(redis.commands, codec, keyFile);
    this.keys = new KeyRotation(redis.commands, nodes, codec, this.#keyHolder, this);
    this.#journal = new Journal(redis.journal, codec, hubName);
    this.catalog = new Catalog(this.#journal);
    this.lease = new LeaderLease(redis.commands, nodes);
  }

  static async open({ redisUrl, key, keyFile, hubName, replicas = 0 }: HubStoreOptions): Promise<HubStore> {
    const opened: Connection[] = [];
    let nodes: Nodes | undefined;
    const open = async () => {
      const redis = await connect(redisUrl);
      opened.push(redis);
      return redis;
    };
    try {
      const redis = { journal: await open(), commands: await open(), disk: await open(), announcements: await open() };
      nodes = await connectNodes(redisUrl, redis.commands);
      await Promise.all(nodes.all.map(inspect));
      const store = new HubStore(
        hubName,
        new Codec(key),
        redis,
        nodes,
        await Durability.inspect(redis.disk, hubKeys.diskMarker, replicas),
        keyFile,
        redisUrl,
      );
      await store.catalog.refresh();
      await store.#keyHolder.start();
      return store;
    } catch (error) {
      await nodes?.close();
      for (const redis of opened) redis.disconnect();
      throw error;
    }
  }

  /** Tells this hub from others of its name. A rotation of the key does not change it. */
  get keyId(): string {
    return this.codec.firstKeyId;
  }

  /** Text that only a hub with this key can read, and that nobody can change unnoticed. */
  seal(value: object): string {
    return this.codec.seal(value);
  }

  unseal<T extends object>(text: string): T | 'foreign' | 'damaged' {
    return this.codec.unseal<T>(text);
  }

  get durabilityWarning(): string | undefined {
    return this.durability.warning;
  }

  /** Resolves once every commit so far is on Redis's disk, and on as many replicas as were asked for. */
  onDisk(): Promise<void> {
    return this.durability.secure(this.redis.journal.serverId);
  }

  /** The same if replicas were asked for, so that no member gets what a failover could take back. Otherwise at once. */
  async replicated(): Promise<void> {
    if (this.durability.replicas > 0) await this.onDisk();
  }

  /** Keeps the catalog up with other hubs' commits, and opens this hub's ears to announcements. */
  async follow(onError: (error: unknown) => void): Promise<{ stop(): Promise<unknown> }> {
    const { announcements, journal } = this.redis;
    const refresh = new Loop(() => this.catalog.refresh(), { everyMs: followMs, onError });
    // A connection that only listens would never find out that the other end has gone.
    const ping = new Loop(() => announcements.ping(), { everyMs: followMs, onError: () => {} });
    announcements.on('message', (_channel: string, author: string) => author !== this.#journal.id && refresh.wake());
    journal.on('ready', () => refresh.wake());
    await Promise.all([
      announcements.subscribe(hubKeys.log, this.lease.channel),
      announcements.psubscribe(reportChannels),
    ]);
    for (const loop of [refresh, ping]) loop.wake();
    return { stop: () => Promise.all([refresh.stop(), ping.stop()]) };
  }

  /** Whether another hub follows this Redis too. */
  async isShared(): Promise<boolean> {
    const [, hubs] = await this.redis.commands.pubsub('NUMSUB', hubKeys.log).catch(() => []);
    return Number(hubs) > 1;
  }

  member(member: Member): HubSide {
    const address = formatAddress(member);
    const node = this.nodes.of(memberKeys(member).prefix);
    const known = this.#members.get(address);
    if (known?.redis === node) return known;
    void known?.close().catch(() => {});
    const side = new HubSide(node, this.redis.commands, this.codec, member);
    this.#members.set(address, side);
    return side;
  }

  pushAgents(): Promise<AgentPresence[]> {
    return new Roster(this.redis.commands, this.codec, hubKeys.agents).present();
  }

  /** Tells when a cluster has news. An announcement can be lost, so look now and then without one. */
  onAnnouncement(listener: (address: MemberAddress) => void): () => void {
    const onMessage = (_pattern: string, channel: string) => listener(addressOfChannel(channel));
    this.redis.announcements.on('pmessage', onMessage);
    return () => this.redis.announcements.off('pmessage', onMessage);
  }

  /** Erases the keys of clusters that are no longer members. */
  async eraseFormerMembers(): Promise<void> {
    // Read in this order, an address cannot be newer than the catalog that it is checked against.
    const addresses = await this.redis.commands.smembers(hubKeys.members);
    await this.catalog.refresh();
    for (const address of addresses.map(parseAddress)) {
      if (this.catalog.current.get('members', address.name)?.id !== address.id) await this.#erase(address);
    }
  }

  async close(): Promise<void> {
    await this.#keyHolder.stop();
    await Promise.allSettled([...this.#members.values()].map((side) => side.close()));
    await this.nodes.close();
    for (const redis of Object.values(this.redis)) redis.disconnect();
  }

  async #erase(address: MemberAddress): Promise<void> {
    const { commands } = this.redis;
    const { prefix, config, lease } = memberKeys(address);
    const node = this.nodes.of(prefix);
    await node.del(config, lease);
    await this.#members.get(formatAddress(address))?.close();
    this.#members.delete(formatAddress(address));
    let cursor = '0';
    do {
      const [next, keys] = await node.scan(cursor, 'MATCH', `${prefix}:*`, 'COUNT', 1000);
      if (keys.length > 0) await node.unlink(keys);
      cursor = next;
    } while (cursor !== '0');
    await commands.srem(hubKeys.pullMembers, formatAddress(address));
    await commands.srem(hubKeys.members, formatAddress(address));
  }
}
