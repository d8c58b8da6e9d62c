import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { sleep } from '@flotilla/core';
import { freePort } from '@flotilla/sandbox';

const host = '127.0.0.1';

/** A connection this old has finished its handshake, so what it sends is a request. */
const establishedMs = 200;
/** How long to wait for the rest of a request that comes in several packets. */
const gatherMs = 50;
/** A server drops a request whose sender hangs up, so a late one is given time to be carried out. */
const lingerMs = 2000;

interface Connection {
  client: Socket;
  server: Socket;
  openedAt: number;
}

/** A TCP proxy on loopback. Each fault lasts until the promise that it is given resolves. */
export class Link {
  /** How many connections have had their requests delivered after the sender was cut off. */
  lateDeliveries = 0;
  /** Added to every exchange, half in each direction. Lowering it could reorder what is in flight. */
  roundTripMs = 0;
  readonly #connections = new Set<Connection>();
  readonly #deliveries: Promise<void>[] = [];
  #onOpen: ((connection: Connection) => void) | undefined;
  #divert: ((connection: Connection, chunk: Buffer) => boolean) | undefined;

  private constructor(
    readonly name: string,
    readonly port: number,
  ) {}

  static async open(name: string, serverPort: number): Promise<Link> {
    const link = new Link(name, await freePort());
    const listener = createServer({ noDelay: true }, (client) =>
      link.#relay({ client, server: connect({ host, port: serverPort, noDelay: true }), openedAt: performance.now() }),
    );
    await once(listener.listen(link.port, host).unref(), 'listening');
    return link;
  }

  /** Ends every connection, and each new one. */
  cut(until: Promise<void>): Promise<void> {
    return this.#applyToAll(until, ({ client, server }) => [client, server].forEach((socket) => socket.destroy()));
  }

  /** Holds back all data in both directions, and delivers it when the fault ends. */
  async stall(until: Promise<void>): Promise<void> {
    await this.#applyToAll(until, ({ client, server }) => [client, server].forEach((socket) => socket.pause()));
    for (const { client, server } of this.#connections) [client, server].forEach((socket) => socket.resume());
  }

  /**
   * Captures the next request on each open connection, disconnects its sender, and delivers it `holdsMs` after the
   * fault ends. New connections work, so the sender's later requests overtake it. This is the case that a fence guards
   * against.
   */
  async delay(until: Promise<void>, holdsMs: number): Promise<void> {
    const openedBefore = performance.now() - establishedMs - this.roundTripMs;
    const caught = new Map<Socket, Buffer[]>();
    this.#divert = (connection, chunk) => {
      const { client, server, openedAt } = connection;
      if (openedAt > openedBefore) return false;
      if (this.#connections.delete(connection)) setTimeout(() => client.destroy(), gatherMs);
      caught.set(server, [...(caught.get(server) ?? []), chunk]);
      return true;
    };
    await until;
    this.#divert = undefined;
    this.#deliveries.push(sleep(holdsMs).then(() => this.#deliver(caught)));
  }

  /** Resolves once no delayed request is on its way. */
  async drained(): Promise<void> {
    await Promise.all(this.#deliveries.splice(0));
  }

  async #deliver(caught: Map<Socket, Buffer[]>): Promise<void> {
    for (const [server, chunks] of caught) {
      if (server.writable) this.lateDeliveries++;
      server.write(Buffer.concat(chunks));
    }
    await sleep(lingerMs);
    for (const server of caught.keys()) server.destroy();
  }

  async #applyToAll(until: Promise<void>, effect: (connection: Connection) => void): Promise<void> {
    this.#connections.forEach(effect);
    this.#onOpen = effect;
    await until;
    this.#onOpen = undefined;
  }

  /** Timers of equal length fire in the order in which they were set, so the bytes stay in order. */
  #travel(arrive: () => unknown, legs = 1): void {
    if (this.roundTripMs === 0) arrive();
    else setTimeout(arrive, (legs * this.roundTripMs) / 2);
  }

  #relay(connection: Connection): void {
    const { client, server } = connection;
    this.#connections.add(connection);
    // Loopback connects at once, so the first bytes of TLS make up for the round trip of TCP's handshake.
    const legsOf = (chunk: Buffer) => (client.bytesRead === chunk.length ? 3 : 1);
    client.on(
      'data',
      (chunk: Buffer) => this.#divert?.(connection, chunk) || this.#travel(() => server.write(chunk), legsOf(chunk)),
    );
    server.on('data', (chunk) => this.#connections.has(connection) && this.#travel(() => client.write(chunk)));
    // A captured connection is no longer in the set, so its server side stays open.
    client
      .on('error', () => {})
      .on('close', () => this.#connections.delete(connection) && this.#travel(() => server.resume().end()));
    server
      .on('error', () => {})
      .on('close', () => this.#connections.delete(connection) && this.#travel(() => client.resume().end()));
    this.#onOpen?.(connection);
  }
}
