import { Fault, messageOf } from '@flotilla/core';
import type { Redis } from 'ioredis';
import { Catalog } from './catalog/catalog.ts';
import { Journal } from './catalog/journal.ts';
import type { Member } from './catalog/rows.ts';
import { Codec } from './codec.ts';
import { addressOfChannel, formatAddress, hubKeys, memberKeys, parseAddress, reportChannels } from './layout.ts';
import type { MemberAddress } from './layout.ts';
import { HubSide } from './members/hub-side.ts';
import { connect } from './redis/connect.ts';
import { inspectDurability, type Durability } from './redis/durability.ts';

export interface StoreOptions {
  redisUrl: string;
  /** The hub's key. */
  key: string;
}

/** All of Redis that a hub uses. */
export class HubStore {
  readonly catalog: Catalog;
  readonly #members = new Map<string, HubSide>();

  private constructor(
    readonly hubName: string,
    private readonly codec: Codec,
    private readonly redis: Record<'journal' | 'commands' | 'disk' | 'announcements', Redis>,
    private readonly durability: Durability,
  ) {
    this.catalog = new Catalog(new Journal(redis.journal, codec, hubName));
  }

  static async open({ redisUrl, key, hubName }: StoreOptions & { hubName: string }): Promise<HubStore> {
    const opened: Redis[] = [];
    const open = async () => {
      const redis = await connect(redisUrl);
      opened.push(redis);
      return redis;
    };
    try {
      const redis = { journal: await open(), commands: await open(), disk: await open(), announcements: await open() };
      const store = new HubStore(
        hubName,
        new Codec(key),
        redis,
        await inspectDurability(redis.disk, hubKeys.diskMarker),
      );
      await store.catalog.refresh();
      return store;
    } catch (error) {
      for (const redis of opened) redis.disconnect();
      throw error;
    }
  }

  get keyId(): string {
    return this.codec.keyId;
  }

  get durabilityWarning(): string | undefined {
    return this.durability.warning;
  }

  /** Resolves once every commit so far is on Redis's disk. */
  async onDisk(): Promise<void> {
    await this.durability.onDisk().catch((error: unknown) => {
      throw new Fault(
        'ServiceUnavailable',
        `Redis took the change, but it may not be on disk: ${messageOf(error)}. Try again.`,
      );
    });
  }

  member(member: Member): HubSide {
    const address = formatAddress(member);
    const side = this.#members.get(address) ?? new HubSide(this.redis.commands, this.codec, member);
    this.#members.set(address, side);
    return side;
  }

  /** Tells when a cluster has news. An announcement can be lost, so look now and then without one. */
  async onAnnouncement(listener: (address: MemberAddress) => void): Promise<void> {
    this.redis.announcements.on('pmessage', (_pattern: string, channel: string) => listener(addressOfChannel(channel)));
    await this.redis.announcements.psubscribe(reportChannels);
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
    await Promise.allSettled([...this.#members.values()].map((side) => side.close()));
    for (const redis of Object.values(this.redis)) redis.disconnect();
  }

  async #erase(address: MemberAddress): Promise<void> {
    const { commands } = this.redis;
    const { prefix, config, lease } = memberKeys(address);
    await commands.del(config, lease);
    await this.#members.get(formatAddress(address))?.close();
    this.#members.delete(formatAddress(address));
    let cursor = '0';
    do {
      const [next, keys] = await commands.scan(cursor, 'MATCH', `${prefix}:*`, 'COUNT', 1000);
      if (keys.length > 0) await commands.unlink(keys);
      cursor = next;
    } while (cursor !== '0');
    await commands.srem(hubKeys.members, formatAddress(address));
  }
}
