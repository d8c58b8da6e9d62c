import { promisify } from 'node:util';
import { Fault, Loop, messageOf } from '@flotilla/core';
import { AbstractConnector, Cluster, Command, type RedisOptions } from 'ioredis';
import { hubKeys } from '../layout.ts';
import type { Connection, Dial } from './connection.ts';
import type { Discovery, Master } from './master-watcher.ts';
import { openSocket } from './socket.ts';
import { formatEndpoint, type Endpoint, type RedisUrl } from './url.ts';

function clusterClient({ endpoints, login, tls }: RedisUrl): Cluster {
  // Unlike the option `tls`, this reads renewed certificate files.
  class Connector extends AbstractConnector {
    constructor(private readonly node: Endpoint) {
      super(0);
    }

    async connect() {
      this.connecting = true;
      this.stream = await openSocket(this.node, tls);
      return this.connecting ? this.stream : this.stream.destroy();
    }
  }
  return new Cluster(endpoints, {
    redisOptions: { ...login, Connector: Connector as RedisOptions['Connector'] },
    lazyConnect: true,
    enableReadyCheck: false,
    clusterRetryStrategy: null,
    slotsRefreshTimeout: 2000,
    // A certificate is checked against the host's name, so that must not be replaced by its address.
    dnsLookup: (host, done) => done(null, host),
  }).on('error', () => {});
}

/**
 * A Redis Cluster, with a connection to each master. ioredis's client finds the nodes and their slots. No command goes
 * through that client, which picks a connection for each command and resends after a redirect: WATCH and WAIT belong
 * to one connection, and a dispatch must know which server took it.
 */
export class RedisCluster implements Discovery {
  readonly pollMs = 500;
  /** How often a slot was seen to have another master. */
  moves = 0;
  readonly connections = new Map<string, Connection>();
  readonly #client: Cluster;
  #loop: Loop | undefined;
  /** The address of each slot's master. */
  #masters: string[] = [];

  constructor(
    private readonly url: RedisUrl,
    private readonly connect: (dial: Dial) => Promise<Connection>,
  ) {
    this.#client = clusterClient(url);
  }

  /** Connects to the masters that `findMaster` has found, and follows them from then on. */
  async start(): Promise<void> {
    await this.#connectToMasters();
    this.#loop = new Loop(() => this.#connectToMasters(), { onError: () => {} });
    // Slots may have moved meanwhile.
    this.#loop.wake();
  }

  async findMaster(): Promise<Master> {
    await this.#refreshSlots();
    // The only node of a Cluster does not know its own address, and lists none: see "a Redis Cluster is followed
    // from a single node" in discovery.test.ts.
    const masters = this.#client.slots.map(([master = formatEndpoint(this.url.endpoints[0])]) => master);
    if (masters.some((master, slot) => master !== this.#masters[slot])) {
      this.#masters = masters;
      this.moves++;
      this.#loop?.wake();
    }
    const address = this.#masterOf(hubKeys.head);
    return { address, dial: this.#dialer(address) };
  }

  connectionFor(key: string): Connection {
    const master = this.#masterOf(key);
    const connection = this.connections.get(master);
    if (connection) return connection;
    throw new Fault('ServiceUnavailable', `Redis's node ${master} is not connected yet. Try again.`);
  }

  close(): void {
    this.#client.disconnect();
    const disconnect = () => this.connections.forEach((connection) => connection.disconnect());
    disconnect();
    // A run that is under way may add a connection.
    void this.#loop?.stop().then(disconnect);
  }

  async #refreshSlots(): Promise<void> {
    const client = this.#client;
    const reasons = new Set<string>();
    const noteReason = (error: unknown) => reasons.add(messageOf(error));
    client.on('node error', noteReason);
    try {
      await (client.status === 'ready' ? promisify(client.refreshSlotsCache.bind(client))() : client.connect());
    } catch {
      // The next try starts from the URL again: see "a Redis Cluster whose nodes were all replaced" in discovery.test.ts.
      if (client.status === 'ready') client.disconnect();
      throw new Error(`no node of the Redis Cluster lists its slots (${[...reasons].join('; ')})`);
    } finally {
      client.off('node error', noteReason);
    }
  }

  #masterOf(key: string): string {
    const slot = Number(new Command('get', [key]).getSlot());
    const master = this.#masters[slot];
    if (!master) throw new Error(`no node of the Redis Cluster has slot ${slot}`);
    return master;
  }

  #dialer(address: string): Dial {
    const colon = address.lastIndexOf(':');
    return () => openSocket({ host: address.slice(0, colon), port: Number(address.slice(colon + 1)) }, this.url.tls);
  }

  async #connectToMasters(): Promise<void> {
    const masters = new Set(this.#masters.filter(Boolean));
    for (const [address, connection] of this.connections) {
      if (masters.has(address)) continue;
      connection.disconnect();
      this.connections.delete(address);
    }
    const attempts = [...masters]
      .filter((address) => !this.connections.has(address))
      .map(async (address) => this.connections.set(address, await this.connect(this.#dialer(address))));
    // A node that cannot be reached must not keep the others unconnected.
    await Promise.allSettled(attempts);
    await Promise.all(attempts);
  }
}
