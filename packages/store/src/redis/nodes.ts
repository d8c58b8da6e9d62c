import { Fault, Loop, sameJson } from '@flotilla/core';
import { connect } from './connect.ts';
import type { Connection } from './connection.ts';
import { Slots } from './cluster.ts';
import { openSocket } from './socket.ts';
import { formatEndpoint, parseRedisUrl, type Endpoint } from './url.ts';

/** A connection to each server that holds keys. No command spans two hash tags, so each needs only one of them. */
export interface Nodes {
  /** To the server that has this key now. Ask again for each piece of work, since keys can move. */
  of(key: string): Connection;
  readonly all: Connection[];
  /** Changes when a server restarts or is replaced, or keys move. The last writes may then be lost. */
  readonly identity: string;
  /** Leaves open the connection that it was given. */
  close(): Promise<void>;
}

const refreshMs = 500;

export function oneNode(only: Connection): Nodes {
  return {
    of: () => only,
    all: [only],
    get identity() {
      return only.serverId ?? '';
    },
    close: () => Promise.resolve(),
  };
}

/** @param home What `connect` gave for this URL. */
export async function connectNodes(url: string, home: Connection): Promise<Nodes> {
  const { cluster, shown } = parseRedisUrl(url);
  if (cluster) return new ClusterNodes(url).start();
  if (!home.isClusterNode) return oneNode(home);
  const advice = `Give its URL as ${shown.replace('://', '+cluster://')}, with the same login.`;
  throw new Fault('BadRequest', `The Redis at ${shown} is a node of a Redis Cluster. ${advice}`);
}

class ClusterNodes implements Nodes {
  readonly #slots: Slots;
  readonly #connections = new Map<string, Connection>();
  readonly #follower = new Loop(() => this.#follow(), { everyMs: refreshMs, onError: () => {} });
  #moves = 0;

  constructor(private readonly url: string) {
    this.#slots = new Slots(parseRedisUrl(url));
  }

  async start(): Promise<this> {
    await this.#follow().catch(async (error: unknown) => {
      await this.close();
      throw error;
    });
    this.#follower.wake(refreshMs);
    return this;
  }

  of(key: string): Connection {
    const master = formatEndpoint(this.#slots.masterOf(key));
    const connection = this.#connections.get(master);
    if (connection) return connection;
    throw new Fault('ServiceUnavailable', `Redis's node ${master} is not connected yet. Try again.`);
  }

  get all(): Connection[] {
    return [...this.#connections.values()];
  }

  get identity(): string {
    return [this.#moves, ...this.all.map(({ serverId }) => serverId)].join(' ');
  }

  async close(): Promise<void> {
    await this.#follower.stop();
    this.#slots.disconnect();
    for (const connection of this.all) connection.disconnect();
  }

  async #follow(): Promise<void> {
    const before = this.#slots.ranges;
    await this.#slots.refresh();
    if (!sameJson(before, this.#slots.ranges)) this.#moves++;

    const { masters } = this.#slots;
    for (const [name, connection] of this.#connections) {
      if (masters.map(formatEndpoint).includes(name)) continue;
      connection.disconnect();
      this.#connections.delete(name);
    }
    // One that cannot be reached must not keep the others unconnected.
    const tries = masters
      .filter((one) => !this.#connections.has(formatEndpoint(one)))
      .map((one) => this.#connectTo(one));
    await Promise.allSettled(tries);
    await Promise.all(tries);
  }

  async #connectTo(master: Endpoint): Promise<void> {
    const dial = () => openSocket(master, parseRedisUrl(this.url).tls);
    this.#connections.set(formatEndpoint(master), await connect(this.url, dial));
  }
}
