import { EventEmitter } from 'node:events';
import { Loop } from '@flotilla/core';
import type { Catalog } from './catalog/catalog.ts';
import type { Journal } from './catalog/journal.ts';
import type { KnownCommits } from './catalog/known-commits.ts';
import type { Codec } from './codec.ts';
import { addressOfChannel, resyncRequestPrefix, formatAddress, hubKeys, reportChannels } from './layout.ts';
import type { MemberAddress } from './layout.ts';
import { commitSignedByHub } from './members/signed-commits.ts';
import type { Connection } from './redis/connection.ts';
import type { DurableCommits } from './catalog/durable-commits.ts';

const followMs = 1000;

interface Parts {
  commands: Connection;
  announcements: Connection;
  journal: Journal;
  catalog: Catalog;
  knownCommits: KnownCommits;
  durable: DurableCommits;
  codec: Codec;
  leaseChannel: string;
}

/** Keeps a hub's catalog current with other hubs' commits, and listens to agents' announcements and requests for a resync. */
export class Follower {
  /** Emits the address of a cluster whose keys may differ from what was dispatched. */
  readonly #resyncs = new EventEmitter();
  #isAlone = false;

  constructor(private readonly parts: Parts) {}

  /** No other hub followed Redis at the last check, so none can have made a commit that this hub has not seen. */
  get isAlone(): boolean {
    return this.#isAlone;
  }

  async start(onError: (error: unknown) => void): Promise<{ stop(): Promise<unknown> }> {
    const { announcements, catalog, journal, leaseChannel } = this.parts;
    const refresh = new Loop(() => catalog.refresh(), { everyMs: followMs, onError });
    // A connection that only listens would never find out that the other end has gone.
    const probe = () => Promise.all([announcements.ping(), this.#checkAlone()]);
    const ping = new Loop(probe, { everyMs: followMs, onError: () => {} });
    const record = new Loop(() => this.#recordOthersCommits(), { onError });

    announcements.on('message', (_channel: string, author: string) => {
      if (author === journal.id) return;
      this.#isAlone = false;
      refresh.wake();
      record.wake(followMs);
    });
    announcements.on('pmessage', (_pattern: string, channel: string, message: string) => {
      if (!message.startsWith(resyncRequestPrefix)) return;
      this.#onResyncRequest(addressOfChannel(channel), message.slice(resyncRequestPrefix.length));
      refresh.wake();
    });
    const resyncAll = () => this.#resyncs.eventNames().forEach((address) => this.#resyncs.emit(address));
    const unsubscribe = catalog.subscribe({ repaired: resyncAll });
    journal.redis.on('ready', () => refresh.wake()).on('ready', resyncAll);

    await Promise.all([announcements.subscribe(hubKeys.log, leaseChannel), announcements.psubscribe(reportChannels)]);
    const loops = [refresh, ping, record];
    for (const loop of loops) loop.wake();
    return { stop: () => Promise.all(loops.map((loop) => loop.stop())).finally(unsubscribe) };
  }

  /** Calls the listener when an agent has written a report or status. Announcements can be lost, so poll too. */
  onAnnouncement(listener: (address: MemberAddress) => void): () => void {
    const onMessage = (_pattern: string, channel: string) => listener(addressOfChannel(channel));
    this.parts.announcements.on('pmessage', onMessage);
    return () => this.parts.announcements.off('pmessage', onMessage);
  }

  /** Calls the listener when a cluster's keys may have lost a dispatch, and should be read again. */
  onResyncNeeded(member: MemberAddress, listener: () => void): () => void {
    this.#resyncs.on(formatAddress(member), listener);
    return () => this.#resyncs.off(formatAddress(member), listener);
  }

  /** How many hubs follow this Redis, or 0 if Redis does not tell. */
  async countHubs(): Promise<number> {
    const [, hubs = 0] = await this.parts.commands.pubsub('NUMSUB', hubKeys.log).catch(() => []);
    return Number(hubs);
  }

  #onResyncRequest(member: MemberAddress, signedCommit: string): void {
    const lost = commitSignedByHub(signedCommit, this.parts.codec);
    if (lost) this.parts.knownCommits.report(lost);
    this.#resyncs.emit(formatAddress(member));
  }

  /** Makes other hubs' commits known, unless the store has no cluster: it may be an empty Redis, used by mistake. */
  async #recordOthersCommits(): Promise<void> {
    const { current } = this.parts.catalog;
    if (current.count('members') > 0) await this.parts.durable.upTo(current.version);
  }

  /** Another hub may just be slower to reconnect, so a count of one is trusted only once the store is checked. */
  async #checkAlone(): Promise<void> {
    const hubs = await this.countHubs();
    if (hubs === 1 && !this.#isAlone) await this.parts.catalog.refresh();
    if (hubs > 0) this.#isAlone = hubs === 1;
  }
}
