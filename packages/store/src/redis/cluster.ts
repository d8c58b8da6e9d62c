import { Fault, Loop, messageOf, sameRecord } from '@flotilla/core';
import { Command } from 'ioredis';
import type { Connection, Dial } from './connection.ts';
import type { Discovery, Master, Masters } from './master-watcher.ts';
import { Probes } from './probes.ts';
import { openSocket } from './socket.ts';
import { formatEndpoint, type Endpoint, type RedisUrl } from './url.ts';

const timeoutMs = 2000;

type ListedNode = [host: string | null, port: number, id: string];
type SlotsReply = [first: number, last: number, master: ListedNode, ...replicas: ListedNode[]][];
/** A shard and each of its nodes are lists of names and values in turn. */
type ShardsReply = [slots: 'slots', ranges: number[], name: 'nodes', nodes: (string | number)[][]][];

interface SlotRange {
  first: number;
  last: number;
  masterId: string;
  master: Endpoint;
}

/** A running Redis server of any role. */
export interface Server {
  /** For commands that touch no key. */
  call(command: string, ...args: string[]): Promise<unknown>;
  isMasterOf(key: string): boolean;
}

/**
 * A Redis Cluster, with a connection to each master. ioredis's Cluster client is not used. It picks a connection for
 * each command and resends after a redirect, whereas WATCH and WAIT belong to one connection, and a dispatch must know
 * which server took it. Each of its refreshes also opens a connection and rebuilds a table of all 16,384 slots.
 */
export class RedisCluster implements Discovery {
  readonly pollMs = 500;
  /** How often a slot was seen to have another master. */
  moves = 0;
  readonly connections = new Map<string, Connection>();
  readonly #probes: Probes;
  #loop: Loop | undefined;
  #ranges: SlotRange[] = [];
  #masters: Masters = () => undefined;
  /** The masters and replicas of the latest listing. */
  #nodes: Endpoint[] = [];
  #turn = 0;

  constructor(
    private readonly url: RedisUrl,
    private readonly connect: (dial: Dial) => Promise<Connection>,
  ) {
    this.#probes = new Probes(url.login, url.tls, timeoutMs);
  }

  /** Connects to the masters that `findMasters` has found, and follows them from then on. */
  async start(): Promise<void> {
    await this.#connectToMasters();
    this.#loop = new Loop(() => this.#connectToMasters(), { onError: () => {} });
    // Slots may have moved meanwhile.
    this.#loop.wake();
  }

  async findMasters(): Promise<Masters> {
    const reply = await this.#list<SlotsReply>('SLOTS');
    const nodes = reply.flatMap(([, , ...listed]) => listed.map(([host, port]) => this.#endpoint(host, port)));
    this.#nodes = [...new Map(nodes.map((node) => [formatEndpoint(node), node])).values()];
    const ranges = reply.map(([first, last, [host, port, masterId]]) => {
      return { first, last, masterId, master: this.#endpoint(host, port) };
    });
    if (!sameRecord(ranges, this.#ranges)) {
      this.#ranges = ranges;
      this.#masters = (key) => this.#masterOf(key);
      this.moves++;
      this.#loop?.wake();
    }
    return this.#masters;
  }

  connectionFor(key: string): Connection {
    const master = this.#masterOf(key)?.address;
    if (!master) throw new Error(`no node of the Redis Cluster has the key ${key}`);
    const connection = this.connections.get(master);
    if (connection) return connection;
    throw new Fault('ServiceUnavailable', `Redis's node ${master} is not connected yet. Try again.`);
  }

  /** Every node that has not failed. CLUSTER SLOTS would leave out new replicas, and masters that have no slot. */
  async servers(): Promise<Server[]> {
    const nodes = (await this.#list<ShardsReply>('SHARDS')).flatMap(([, , , listed]) => listed);
    return nodes.flatMap((node) => {
      const field = (name: string) => node.find((_value, at) => at % 2 === 1 && node[at - 1] === name);
      const endpoint = this.#endpoint(String(field('endpoint')), Number(field(this.url.tls ? 'tls-port' : 'port')));
      const server: Server = {
        call: (...command) => this.#probes.call(endpoint, ...command),
        isMasterOf: (key) => this.#rangeOf(key)?.masterId === field('id'),
      };
      return String(field('health')).startsWith('fail') ? [] : server;
    });
  }

  close(): void {
    this.#probes.close();
    const disconnect = () => this.connections.forEach((connection) => connection.disconnect());
    disconnect();
    // A run that is under way may add a connection.
    void this.#loop?.stop().then(disconnect);
  }

  /**
   * Each call starts with another node, so that one which is cut off from the rest is not believed for long. The URL
   * comes last: see "a Redis Cluster whose nodes were all replaced" in discovery.test.ts.
   */
  async #list<Reply extends unknown[]>(what: 'SLOTS' | 'SHARDS'): Promise<Reply> {
    const start = this.#turn++ % Math.max(this.#nodes.length, 1);
    const reasons = new Set<string>();
    for (const node of [...this.#nodes.slice(start), ...this.#nodes.slice(0, start), ...this.url.endpoints]) {
      try {
        const reply = (await this.#probes.call(node, 'CLUSTER', what)) as Reply;
        if (reply.length > 0) return reply;
        reasons.add(`${formatEndpoint(node)} knows of none`);
      } catch (error) {
        reasons.add(messageOf(error));
      }
    }
    throw new Error(`no node of the Redis Cluster lists its ${what.toLowerCase()} (${[...reasons].join('; ')})`);
  }

  /** The only node of a Cluster lists no address: see "a Redis Cluster is followed from a single node" in discovery.test.ts. */
  #endpoint(host: string | null, port: number): Endpoint {
    return host ? { host, port } : this.url.endpoints[0];
  }

  #rangeOf(key: string): SlotRange | undefined {
    const slot = Number(new Command('get', [key]).getSlot());
    return this.#ranges.find(({ first, last }) => first <= slot && slot <= last);
  }

  #masterOf(key: string): Master | undefined {
    const master = this.#rangeOf(key)?.master;
    return master && { address: formatEndpoint(master), dial: () => openSocket(master, this.url.tls) };
  }

  async #connectToMasters(): Promise<void> {
    const masters = new Map(this.#ranges.map(({ master }) => [formatEndpoint(master), master]));
    for (const [address, connection] of this.connections) {
      if (masters.has(address)) continue;
      connection.disconnect();
      this.connections.delete(address);
    }
    const attempts = [...masters]
      .filter(([address]) => !this.connections.has(address))
      .map(async ([address, master]) => {
        this.connections.set(address, await this.connect(() => openSocket(master, this.url.tls)));
      });
    // A node that cannot be reached must not keep the others unconnected.
    await Promise.allSettled(attempts);
    await Promise.all(attempts);
  }
}
