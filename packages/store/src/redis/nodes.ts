import type { Socket } from 'node:net';
import { Fault } from '@flotilla/core';
import { hubKeys } from '../layout.ts';
import { RedisCluster, type Server } from './cluster.ts';
import { connect, dialDirectly } from './connect.ts';
import type { Connection, Dial } from './connection.ts';
import { MasterWatcher } from './master-watcher.ts';
import { Sentinels } from './sentinels.ts';
import { describeRedis, parseRedisUrl } from './url.ts';

/**
 * The servers behind a Redis URL, and every connection that a store has to them. The *home* server is the master that
 * has the hub's own keys. Only a Redis Cluster has others. No command spans two hash tags, so each needs one server.
 */
export class Nodes {
  readonly #cluster: RedisCluster | undefined;
  readonly #watcher: MasterWatcher | undefined;
  readonly #homeConnections: Connection[] = [];

  private constructor(
    private readonly url: string,
    private readonly tunnel?: Dial,
  ) {
    const parsed = parseRedisUrl(url);
    this.#cluster = parsed.cluster && new RedisCluster(parsed, (dial) => connect(url, dial));
    const discovery = this.#cluster ?? (parsed.sentinel && new Sentinels(parsed, parsed.sentinel));
    this.#watcher = discovery && new MasterWatcher(discovery);
  }

  /**
   * Connects, and builds a store on the nodes. If either fails, every connection is closed.
   * @param tunnel Another way to the server. The URL then gives only the login and the database.
   */
  static async open<Store>(url: string, build: (nodes: Nodes) => Promise<Store>, tunnel?: Dial): Promise<Store> {
    const nodes = new Nodes(url, tunnel);
    try {
      const { isClusterNode } = await nodes.connect();
      if (isClusterNode && !nodes.#cluster) throw needsClusterUrl(describeRedis(url));
      await nodes.#cluster?.start();
      return await build(nodes);
    } catch (error) {
      nodes.close();
      throw error;
    }
  }

  /** The connection to the home server that all share. Nothing may block it or WATCH on it. */
  get home(): Connection {
    const [first] = this.#homeConnections;
    if (!first) throw new Error('Redis is not connected');
    return first;
  }

  /** A shared connection to each server. */
  get all(): Connection[] {
    return this.#cluster ? [...this.#cluster.connections.values()] : [this.home];
  }

  /** Changes when a server restarts or is replaced, or keys move. The last writes may then be lost. */
  get identity(): string {
    return [this.#cluster?.moves, ...[this.home, ...this.all].map(({ serverId }) => serverId)].join(' ');
  }

  /** The shared connection to the server that has this key now. Ask again for each piece of work, since keys can move. */
  of(key: string): Connection {
    return this.#cluster?.connectionFor(key) ?? this.home;
  }

  /** Every server that the hub can name: in a Redis Cluster the replicas too, and otherwise the home server alone. */
  async servers(): Promise<Server[]> {
    return this.#cluster?.servers() ?? [{ call: (...command) => this.home.call(...command), isMasterOf: () => true }];
  }

  /** A socket to the server that has this key, past any TLS handshake and not logged in. It is cut once another has the key. */
  dial(key: string): Promise<Socket> {
    return this.#watcher?.dial(key) ?? (this.tunnel ?? dialDirectly(this.url))();
  }

  /** Opens a connection to the home server for the caller alone. */
  async connect(): Promise<Connection> {
    const connection = await connect(this.url, () => this.dial(hubKeys.head));
    this.#homeConnections.push(connection);
    return connection;
  }

  close(): void {
    for (const connection of this.#homeConnections) connection.disconnect();
    this.#watcher?.close();
  }
}

function needsClusterUrl(shown: string): Fault {
  const advice = `Give its URL as ${shown.replace('://', '+cluster://')}, with the same login.`;
  return new Fault('BadRequest', `The Redis at ${shown} is a node of a Redis Cluster. ${advice}`);
}
